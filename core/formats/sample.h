// The first records of delimited text, from which its dialect is worked out.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/table/cells.h"

namespace somkit {

struct Record {
  std::vector<Text> cells;
  int64_t line;
  size_t offset;
  size_t end;

  Text operator[](size_t i) const { return i < cells.size() ? cells[i] : Text(); }
  size_t Filled() const { return cells.size() - std::ranges::count(cells, Text()); }
};

// The number in a cell that has a currency or percent sign; or else the cell.
Text WithoutUnit(Text cell);

// The sign of the column's first amount; one with another sign will not be a number. Beside plain
// numbers other than 0, a percent sign leaves their scale in doubt.
Text UnitOf(std::span<const Record> rows, size_t column);

}  // namespace somkit
