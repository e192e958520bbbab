// Groups the units of an ordinary map.
#pragma once

#include "core/model/fit.h"

namespace somkit {

// Gives each unit of the fit's finished map one of `count` clusters; 0 chooses the count.
Status ClusterUnits(int count, const Fit& fit);

}  // namespace somkit
