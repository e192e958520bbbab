// The quick way through the usual cells of delimited text.
#pragma once

#include <vector>

#include "core/table/cells.h"

namespace somkit {

// Appends cells from `at` on, for as long as each ends in `delimiter` and has no quote, space,
// control character or byte beyond ASCII. Returns where the next cell starts. It may stop early.
const char* TakeBareCells(const char* at, const char* end, char delimiter,
                          std::vector<Text>& cells);

}  // namespace somkit
