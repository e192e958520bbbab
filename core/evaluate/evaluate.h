// The quality of a stored model on a dataset.
#pragma once

#include "core/model/job.h"
#include "core/table/prepare.h"

namespace somkit {

// The label column is the one that `options` names, or else the model's own if the data has it.
// With labels, the result has a row per class: its precision and recall, then the confusion matrix.
StatusOr<Outcome> Evaluate(const Model& model, const TableSource& data, v1::DataOptions options,
                           const RunContext& run);

// The two halves of Evaluate. The first reads the labels and weights that `options` names.
StatusOr<Prepared> PrepareFor(const Model& model, const TableSource& data,
                              const v1::DataOptions& options, const RunContext& run);
StatusOr<Outcome> Measure(const Model& model, const Prepared& prepared, const RunContext& run);

// The model's label column, or nothing if the rows lack it.
std::string LabelIfPresent(const Model& model, const TableSource& data);

}  // namespace somkit
