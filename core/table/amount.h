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

// Whether the cell is digits with at most marks, a minus and a unit. Codes like (1), 2- and 1.2.3
// are not.
bool IsNearlyNumber(Text cell);

}  // namespace somkit
