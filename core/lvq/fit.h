// An LVQ classifier as a stored model.
#pragma once

#include "core/model/fit.h"

namespace somkit {

// Records its defaults in `spec`, which is part of the fit's own.
Status FitLvq(v1::LvqSpec& spec, const Fit& fit);

}  // namespace somkit
