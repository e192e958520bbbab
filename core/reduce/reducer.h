// Serves a stored network or set of landmarks. Gaps are filled with the training means.
#pragma once

#include <memory>

#include "core/model/predictor.h"

namespace somkit {

std::unique_ptr<Predictor> MakeReducer(const v1::StoredModel& model);

// A copy of the rows with each gap filled by its feature's mean.
Matrix WithMeans(MatrixView rows, std::span<const float> means);

}  // namespace somkit
