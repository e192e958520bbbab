// Compares the reducers by the accuracy of a nearest-neighbour classifier on their output.
#pragma once

#include <vector>

#include "core/model/fit.h"
#include "somkit/v1/table.pb.h"

namespace somkit {

// Scaling and each reducer are fitted on the training folds alone.
StatusOr<v1::Table> Compare(const v1::CompareSpec& spec, const Fit& fit);

// The majority label among each query's 5 nearest rows; among equals, that of the nearest.
std::vector<int32_t> VoteOfNearest(const Rows& known, MatrixView queries, const RunContext& run);

}  // namespace somkit
