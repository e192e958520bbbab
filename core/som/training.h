// Batch and online training of a map.
#pragma once

#include <vector>

#include "core/som/plan.h"
#include "core/som/tally.h"

namespace somkit {

struct TrainedMap {
  Matrix codebook;
  std::vector<double> curve;  // The mean distance to the winner, by epoch, on some of the rows.
};

// Trains as `plan` says, then adds every row to `tally`, if there is one. The result depends on the
// plan's seed and not on the thread count.
StatusOr<TrainedMap> TrainBatchSom(const Rows& rows, const MapPlan& plan, Tally* tally,
                                   const RunContext& run, Strategy strategy = Strategy::kAutomatic);
StatusOr<TrainedMap> TrainOnlineSom(const Rows& rows, const MapPlan& plan, Tally* tally,
                                    const RunContext& run);

inline StatusOr<TrainedMap> TrainSom(const Rows& rows, const MapPlan& plan, Tally* tally,
                                     const RunContext& run) {
  return plan.spec.mode() == v1::MODE_ONLINE ? TrainOnlineSom(rows, plan, tally, run)
                                             : TrainBatchSom(rows, plan, tally, run);
}

}  // namespace somkit
