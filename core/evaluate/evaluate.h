// The quality of a stored model on a dataset.
#pragma once

#include "core/model/job.h"

namespace somkit {

// The label column is the one that `options` names, or else the model's own if the data has it.
// With labels, the result has a row per class: its precision and recall, then the confusion matrix.
StatusOr<Outcome> Evaluate(const Model& model, const TableSource& data, v1::DataOptions options,
                           const RunContext& run);

}  // namespace somkit
