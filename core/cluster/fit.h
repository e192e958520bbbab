// Automatic clustering as a job.
#pragma once

#include <optional>
#include <vector>

#include "core/model/fit.h"
#include "somkit/v1/table.pb.h"

namespace somkit {

struct Findings {
  v1::Mixture mixture;
  std::vector<double> relevance;  // By feature.
  std::vector<bool> selected;
};

// Finds the clusters, and describes them in the fit's summary. Labels play no part, except that
// the summary says how well the clusters match them.
StatusOr<Findings> FindClusters(std::optional<int> count, const Fit& fit);

// Also stores the mixture with a map of the weighted features, and returns each row's cluster.
StatusOr<v1::Table> FitClusters(const v1::ClusterSpec& spec, const Fit& fit);

}  // namespace somkit
