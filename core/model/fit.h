// What every training method is given, and what it fills in.
#pragma once

#include <optional>

#include "core/base/run.h"
#include "core/model/messages.h"
#include "core/table/rows.h"

namespace somkit {

struct Fit {
  const Rows& rows;
  // Comes with its spec, schema and classes. The method records its defaults in the spec, and adds
  // parameters, figures and notes.
  v1::StoredModel& model;
  const RunContext& run;
  const v1::StoredModel* init = nullptr;  // A model to start from, with the same schema.
  MatrixView given;                       // Or a scaled codebook to start from.

  v1::JobSpec& spec() const { return *model.mutable_spec(); }
  v1::Summary& summary() const { return *model.mutable_summary(); }
  std::optional<int> epochs() const {
    return model.spec().has_epochs() ? std::optional(model.spec().epochs()) : std::nullopt;
  }
};

}  // namespace somkit
