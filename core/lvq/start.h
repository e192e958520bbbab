// Where LVQ's prototypes start.
#pragma once

#include <optional>

#include "core/lvq/training.h"
#include "core/model/fit.h"

namespace somkit {

// K-means within each class. Classes share `total` prototypes by the roots of their sizes.
StatusOr<Prototypes> StartFromKMeans(const Rows& rows, std::optional<int> total, uint64_t seed,
                                     const RunContext& run);

// The labelled units of the fit's starting model. A class that it lacks gets k-means prototypes.
StatusOr<Prototypes> StartFromModel(const Fit& fit);

}  // namespace somkit
