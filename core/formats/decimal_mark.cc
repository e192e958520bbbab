#include "core/formats/decimal_mark.h"

#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "core/formats/numbers.h"
#include "core/table/amount.h"

namespace somkit {
namespace {

constexpr int64_t kClearLead = 1000;

// Whether the cell is a number with a decimal point, and with a decimal comma. One without marks is
// neither.
std::pair<bool, bool> Readings(Text cell) {
  if (std::ranges::none_of(cell, [](char c) { return c == '.' || c == ','; })) return {};
  cell = WithoutUnit(cell);
  return {IsWrittenNumber(cell, '.'), IsWrittenNumber(cell, ',')};
}

Status Ambiguous(Text cell) {
  return Invalid(Quoted(cell),
                 " may have decimals or thousands, and the file does not show which; pass "
                 "--decimal , or --decimal .");
}

// 1.200 mostly has three decimals. Not so between semicolons, as money, or in a column with 800.
bool MayBeThousands(Text cell, std::span<const Record> rows, size_t column, char delimiter) {
  const Text unit = Amount::Of(cell).unit;
  const auto whole = [&](const Record& row) {
    return row[column].size() > 1 && std::ranges::all_of(row[column], absl::ascii_isdigit);
  };
  return delimiter == ';' || absl::StrContains(cell, ',') || (!unit.empty() && unit != "%") ||
         (delimiter == '\t' && std::ranges::any_of(rows, whole));
}

}  // namespace

// Cells that only one mark can read decide it. A cell that each reads differently needs that help.
StatusOr<char> ChooseDecimal(const std::string& source, std::span<const Record> rows,
                             char delimiter, const ReadOptions& options) {
  if (options.decimal) return *options.decimal;
  int64_t lead = 0;
  bool settled = false;
  // The first such cell of each column, with or without a comma.
  std::map<std::pair<size_t, bool>, const Record*> ambiguous;
  for (const Record& row : rows) {
    if (std::abs(lead) > kClearLead) break;
    for (size_t j = 0; j < row.cells.size(); ++j) {
      const auto [point, comma] = Readings(row[j]);
      lead += static_cast<int>(point) - static_cast<int>(comma);
      settled |= point != comma;
      if (point && comma && !settled)
        ambiguous.try_emplace({j, absl::StrContains(row[j], ',')}, &row);
    }
  }
  if (settled) return lead >= 0 ? '.' : ',';
  for (const auto& [key, row] : ambiguous) {
    const size_t j = key.first;
    if (MayBeThousands((*row)[j], rows, j, delimiter))
      return Prefixed(Cat(source, ", line ", row->line, ", column ", j + 1, ": "),
                      Ambiguous((*row)[j]));
  }
  if (!ambiguous.empty() && delimiter == '\t') {
    const auto& [key, row] = *ambiguous.begin();
    options.note(Cat(source, ": ", Quoted((*row)[key.first]),
                     " was taken to have three decimals; pass --decimal , if it has thousands."));
  }
  return kUnsettled;
}

DecimalGuard::DecimalGuard(char decimal, char delimiter, const ReadOptions& options)
    : points_(decimal == kUnsettled && delimiter == ';') {
  for (size_t i = 1; i < options.missing.size() && decimal == ','; ++i) {
    const std::string joined = Cat(options.missing[i - 1], ",", options.missing[i]);
    if (IsWrittenNumber(joined, ',')) split_markers_.push_back(joined);
  }
}

bool DecimalGuard::Concerns(Text text) const {
  return (points_ && absl::StrContains(text, '.')) ||
         std::ranges::any_of(split_markers_,
                             [&](Text marker) { return absl::StrContains(text, marker); });
}

Status DecimalGuard::Check(Text cell) const {
  if (points_ && Readings(cell) == std::pair(true, true)) return Ambiguous(cell);
  if (std::ranges::count(split_markers_, cell) == 0) return OkStatus();
  return Invalid("--missing ", cell, " names two markers, not this cell; to name it, write ",
                 absl::StrReplaceAll(cell, {{",", "."}}));
}

}  // namespace somkit
