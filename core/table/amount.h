// Numbers as spreadsheets format them: $1,200.50, (3.20 €), 4.50- or 12%.
#pragma once

#include "core/table/cells.h"

namespace somkit {

struct Amount {
  // Takes the unit and the minus off the cell, whether or not a number is left. With no unit, a
  // leading minus may stay.
  static Amount Of(Text cell);

  Text digits;
  Text unit;  // A currency or percent sign, or nothing. It outlives the cell.
  bool negative = false;
};

// Whether the cell is like (1.5) or 1.5-: negative to an accountant, but to others an estimate or
// a bound.
bool MayBeNegative(Text cell);

}  // namespace somkit
