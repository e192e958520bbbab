// Maps that learn a weight for each feature.
#pragma once

#include <string>
#include <vector>

#include "core/model/fit.h"
#include "core/som/training.h"

namespace somkit {

struct WeightedMap {
  TrainedMap map;                 // In the rows' own space.
  std::vector<double> relevance;  // The learned weights, summing to 1.
  std::vector<float> weights;     // On each feature's squared difference, summing to 1.
  std::string warning;            // Set if training collapsed or diverged.
};

// Fills in the defaults in which a weighted map differs from an ordinary one.
void FillWsomDefaults(v1::WsomSpec& spec);

// The stable variant: batch epochs, in whose second half a feature's weight is proportional to
// exp(-its neighbourhood-weighted squared error / its variance).
StatusOr<WeightedMap> TrainEntropyWsom(const Rows& rows, const MapPlan& plan,
                                       const RunContext& run);

// Grozavu, Bennani and Lebbah's online rule: descent on h |p x - w|^2, from random weights p.
StatusOr<WeightedMap> TrainGradientWsom(const Rows& rows, const MapPlan& plan,
                                        const RunContext& run);

inline StatusOr<WeightedMap> TrainWsom(const Rows& rows, const MapPlan& plan,
                                       const RunContext& run) {
  return plan.spec.mode() == v1::MODE_ONLINE ? TrainGradientWsom(rows, plan, run)
                                             : TrainEntropyWsom(rows, plan, run);
}

// The features whose weight is at least 0.9 of the mean of those that vary.
std::vector<bool> KeptByWeight(std::span<const double> relevance,
                               std::span<const double> variances);

// Each feature's variance, with gaps left out.
std::vector<double> Variances(const Rows& rows);

// Records its defaults in `spec`, which is part of the fit's own.
Status FitWsom(v1::WsomSpec& spec, const Fit& fit);

}  // namespace somkit
