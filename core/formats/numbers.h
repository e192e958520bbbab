// Numbers as people write them.
#pragma once

#include <cmath>

#include "core/table/cells.h"

namespace somkit {

// For a file that has not shown its decimal mark: then only plain numbers are numbers.
inline constexpr char kUnsettled = 0;
inline char PlainMark(char decimal) { return decimal == kUnsettled ? '.' : decimal; }

// A number with a true minus sign, or with thousands grouped by the other mark, a space or an
// apostrophe; or else NaN.
double ParseGrouped(Text text, char decimal);

// A plain or grouped number; or else NaN.
inline double ParseWritten(Text text, char decimal) {
  if (text.empty() || text.back() == ',') return std::nan("");
  const double number = NumberOrNan(text, PlainMark(decimal));
  return std::isnan(number) && decimal != kUnsettled ? ParseGrouped(text, decimal) : number;
}

// A written number with this currency or percent sign, where 12% is 0.12; or else NaN.
double ParseAmount(Text text, Text unit, char decimal);

inline bool IsWrittenNumber(Text text, char decimal) {
  return !std::isnan(ParseWritten(text, decimal));
}

// Whether the text is a number under either decimal mark.
inline bool LooksNumeric(Text text) {
  return IsWrittenNumber(text, '.') || IsWrittenNumber(text, ',');
}

}  // namespace somkit
