// The quick way through the usual numbers of a text file.
#pragma once

#include <span>

#include "core/table/cells.h"

namespace somkit {

inline constexpr size_t kMostShortNumbers = 32;

// Fills `numbers`, at most kMostShortNumbers, from cells that are `step` apart. A cell like -12.5,
// of up to 15 characters and not padded like 007, gets the value that NumberOrNan gives it. Any
// other gets NaN, as do those that start in the last 15 bytes of `text` or outside it. Returns
// whether none got NaN.
bool ParseShortNumbers(Text text, const Text* cells, size_t step, char decimal,
                       std::span<double> numbers);

}  // namespace somkit
