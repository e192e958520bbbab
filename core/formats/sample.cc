#include "core/formats/sample.h"

#include "core/formats/numbers.h"
#include "core/table/amount.h"

namespace somkit {

Text WithoutUnit(Text cell) {
  const Amount amount = Amount::Of(cell);
  return amount.unit.empty() ? cell : amount.digits;
}

Text UnitOf(std::span<const Record> rows, size_t column) {
  for (const Record& row : rows) {
    const Amount amount = Amount::Of(row[column]);
    if (amount.unit.empty() || !LooksNumeric(amount.digits)) continue;
    const auto plain = [&](const Record& other) {
      return other[column] != "0" && LooksNumeric(other[column]);
    };
    return amount.unit == "%" && std::ranges::any_of(rows, plain) ? Text() : amount.unit;
  }
  return {};
}

}  // namespace somkit
