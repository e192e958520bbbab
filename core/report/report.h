// A model or a study as one HTML page that needs no network.
#pragma once

#include <string>

#include "core/model/model.h"

namespace somkit {

// `data`, which may be null, is shown on the model.
StatusOr<std::string> ReportOnModel(const std::string& title, const Model& model,
                                    const TableSource* data, const RunContext& run);

StatusOr<std::string> ReportOnStudy(const v1::Job& job, const TableSource& result);

}  // namespace somkit
