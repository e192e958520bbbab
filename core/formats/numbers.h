// Numbers as people write them.
#pragma once

#include <optional>

#include "core/table/cells.h"

namespace somkit {

// For a file that has not shown its decimal mark: then only plain numbers are numbers.
inline constexpr char kUnsettled = 0;

// Also takes a true minus sign, and thousands grouped by the other mark, a space or an apostrophe.
std::optional<double> ParseWritten(Text text, char decimal);

// Whether the text is a number under either decimal mark.
inline bool LooksNumeric(Text text) { return ParseWritten(text, '.') || ParseWritten(text, ','); }

}  // namespace somkit
