#include "core/table/values.h"

#include <cmath>

#include "core/base/matrix.h"
#include "core/table/amount.h"

namespace somkit {

void ValueReader::Read(const TableView& table, int64_t begin, int64_t end,
                       std::span<const int> columns, double* out) const {
  table.ReadNumbers(begin, end, columns, out);
  const std::span<double> values(out, (end - begin) * columns.size());
  for (const double marker : gaps_.numbers()) std::ranges::replace(values, marker, double{kGap});
  if (asinh_ == 0) return;
  for (double& value : values) value = std::asinh(value / asinh_);
}

double ValueReader::Raw(const TableView& table, int64_t row, int column) const {
  const double value = table.Number(row, column);
  return std::ranges::count(gaps_.numbers(), value) > 0 ? kGap : value;
}

double ValueReader::Untransformed(double value) const {
  return asinh_ == 0 ? value : std::sinh(value) * asinh_;
}

std::string ValueReader::Category(const TableView& table, int64_t row, int column) const {
  std::string cell = table.Cell(row, column);
  if (IsGap(cell) || gaps_.Has(cell)) cell.clear();
  return cell;
}

bool ValueReader::IsWord(const TableView& table, int64_t row, int column) const {
  if (!table.HasStrings(column) || !std::isnan(table.Number(row, column))) return false;
  const std::string& cell = table.Column(column)->strings(static_cast<int>(row));
  return !IsNumericGap(cell) && !gaps_.Has(cell);
}

StatusOr<float> ValueReader::Weight(const TableView& table, int64_t row, int column) const {
  const auto weight = static_cast<float>(table.Number(row, column));
  if (weight >= 0 && weight < 1e30F) return weight;
  return Invalid(table.Where(row, column), ": a weight must be a number, 0 or more, not ",
                 Quoted(table.Cell(row, column)));
}

void BlankGaps(const GapMarkers& gaps, v1::Table& chunk) {
  const auto blank_numbers = [&](auto& holder) {
    for (const double marker : gaps.numbers()) {
      std::replace(holder.mutable_doubles()->begin(), holder.mutable_doubles()->end(), marker,
                   double{kGap});
      std::replace(holder.mutable_floats()->begin(), holder.mutable_floats()->end(),
                   static_cast<float>(marker), kGap);
    }
  };
  if (chunk.has_dense()) blank_numbers(*chunk.mutable_dense());
  for (v1::Column& column : *chunk.mutable_columns()) {
    blank_numbers(column);
    for (std::string& cell : *column.mutable_strings()) {
      if (gaps.Has(cell)) cell.clear();
    }
  }
}

Status NotANumber(const TableView& table, int64_t row, int column) {
  const std::string text = table.Cell(row, column);
  const std::string cell = Quoted(text);
  if (!table.Column(column)->doubles().empty() && IsNearlyNumber(text)) {
    const Amount amount = Amount::Of(text);
    return Invalid(table.Where(row, column), ": ", cell,
                   amount.negative && amount.unit.empty()
                       ? " may be a negative number. Write those with a minus sign in front"
                       : " differs from the file's first numbers in its decimal mark, currency or "
                         "percent sign. Write them alike, pass --decimal",
                   ", or leave the column out with --exclude");
  }
  return Invalid(table.Where(row, column), ": ", cell,
                 " is not a number. If it marks a gap, pass --missing ", cell);
}

Status TooExtreme(const TableView& table, int64_t row, int column) {
  const std::string cell = table.Cell(row, column);
  const char* fault = std::isinf(table.Number(row, column))
                          ? " is not finite"
                          : " is so extreme that scaling would flatten the rest of the column";
  return Invalid(table.Where(row, column), ": ", cell, fault,
                 ". If it marks a gap, pass --missing ", cell);
}

}  // namespace somkit
