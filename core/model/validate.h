#pragma once

#include "core/base/status.h"
#include "somkit/v1/stored_model.pb.h"

namespace somkit {

// Fails unless every shape, index and number in the model is one that prediction can rely on.
Status Validate(const v1::StoredModel& model);

}  // namespace somkit
