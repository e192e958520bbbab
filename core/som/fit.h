// A map as a stored model.
#pragma once

#include "core/model/fit.h"
#include "core/som/training.h"

namespace somkit {

// Each of these records its defaults in `spec`, which is part of the fit's own.
Status FitSom(v1::SomSpec& spec, const Fit& fit);

// The two halves of FitSom, for methods that train differently in between. The first takes the
// start from the fit's model or codebook; the second adds labels and clusters.
StatusOr<MapPlan> PlanFit(v1::SomSpec& spec, const Fit& fit);
Status FinishMap(const v1::SomSpec& spec, const TrainedMap& map, const Tally& tally,
                 const Fit& fit);

// The mean distance from each unit to its neighbours on the lattice.
std::vector<double> UMatrix(const v1::Codebook& codebook);

}  // namespace somkit
