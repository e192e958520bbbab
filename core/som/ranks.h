// One batch map across several processes. Each runs TrainBatchSom on a range of the rows, with
// RunContext::all_reduce joining their sums. As those are exact, the map is that of one process.
#pragma once

#include "core/model/fit.h"
#include "core/som/training.h"
#include "core/table/table.h"

namespace somkit {

// Hands the epochs to the fit's RunContext::train_on_ranks, then adds every row to `tally`.
StatusOr<TrainedMap> TrainOnRanks(const MapPlan& plan, Tally& tally, const Fit& fit);

// One rank's part. `task` is the model so far, with the codebook and curve to go on from.
StatusOr<TrainedMap> TrainAsRank(const v1::StoredModel& task, const TableSource& data, int rank,
                                 int ranks, RunContext run);

}  // namespace somkit
