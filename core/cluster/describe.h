// What sets groups of rows apart.
#pragma once

#include <span>
#include <vector>

#include "core/cluster/ranked.h"
#include "core/model/fit.h"

namespace somkit {

// How much narrower the feature is within the groups than overall, from 0 to 1. `groups` has one
// number per sampled row, or -1.
double Relevance(const RankedFeature& feature, std::span<const int> groups);

// Lists the clusters in the fit's summary, each with those of `features` that define it.
void DescribeClusters(const RankedSample& sample, std::span<const int> features,
                      std::span<const int> clusters, const Fit& fit);

}  // namespace somkit
