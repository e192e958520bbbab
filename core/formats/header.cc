#include "core/formats/header.h"

#include <cmath>

#include "absl/strings/match.h"
#include "core/formats/numbers.h"

namespace somkit {
namespace {

constexpr size_t kMostTitleRows = 50;
constexpr size_t kMostUnitRows = 2;

// Whether the cells from `start` on count up from `first`.
bool CountsUp(const Record& record, size_t start, double first) {
  for (size_t j = start; j < record.cells.size(); ++j) {
    if (record[j] != FormatNumber(first++)) return false;
  }
  return true;
}

// pandas names columns 0, 1, 2 by default. Without its nameless index, it takes a few to tell them
// from data.
bool HasDefaultNames(const Record& record, const Record& next) {
  if (record[0].empty()) return CountsUp(record, 1, 0) && !next[0].empty();
  return record.cells.size() >= 4 && CountsUp(record, 0, 0) &&
         !CountsUp(next, 0, NumberOrNan(next[0], '.'));
}

class HeaderFinder {
 public:
  HeaderFinder(std::span<const Record> records, size_t width, const ReadOptions& options)
      : records_(records),
        width_(width),
        gaps_(options.missing),
        values_(width_),
        numeric_(width_),
        has_unit_(width_) {
    // The later half of the records shows what the columns hold.
    const auto later = records_.subspan(std::min(records_.size() / 2, kMostTitleRows));
    for (size_t j = 0; j < width_; ++j) {
      has_unit_[j] = !UnitOf(later, j).empty();
      size_t words = 0;
      for (const Record& record : later) {
        const std::optional<double> number = Number(Cell(record, j));
        if (number) values_[j].push_back(*number);
        words += !number && IsWord(Cell(record, j)) ? 1 : 0;
      }
      numeric_[j] = !values_[j].empty() && values_[j].size() >= words;
      used_ += values_[j].size() + words > 0 ? 1 : 0;
    }
  }

  // The first record that is not a title, and whether it is a header.
  std::pair<size_t, bool> Find() const {
    const size_t last = std::min(records_.size(), kMostTitleRows);
    for (size_t i = 0; i < last; ++i) {
      const Record& record = records_[i];
      if (i + 1 < records_.size() && IsTitle(record, records_[i + 1])) continue;
      const auto [numbers, words] = CountInNumericColumns(record);
      const bool all_text = std::ranges::count(numeric_, true) == 0;
      return {i, all_text || (words > 0 && words >= numbers) ||
                     (i + 1 < records_.size() &&
                      (IsSequence(record) || HasDefaultNames(record, records_[i + 1])))};
    }
    return {0, false};
  }

  // Words above numbers, and no number. One word beside a name may be a row that lacks its value.
  bool IsUnits(const Record& record) const {
    const auto [numbers, words] = CountInNumericColumns(record);
    return numbers == 0 && (words > 1 || (words == 1 && record.Filled() == 1 && width_ > 1));
  }

 private:
  // Above plain numbers, 25% is a name.
  Text Cell(const Record& record, size_t j) const {
    return j < width_ && has_unit_[j] ? WithoutUnit(record[j]) : record[j];
  }
  static std::optional<double> Number(Text cell) {
    for (const char mark : {'.', ','}) {
      if (const double number = ParseWritten(cell, mark); !std::isnan(number)) return number;
    }
    return std::nullopt;
  }
  bool IsWord(Text cell) const { return !IsNumericGap(cell) && !gaps_.Has(cell) && !Number(cell); }

  std::pair<size_t, size_t> CountInNumericColumns(const Record& record) const {
    std::pair<size_t, size_t> counts;
    for (size_t j = 0; j < width_; ++j) {
      counts.first += numeric_[j] && Number(Cell(record, j)) ? 1 : 0;
      counts.second += numeric_[j] && IsWord(Cell(record, j)) ? 1 : 0;
    }
    return counts;
  }

  // A title starts with a word, and does not fill the table's width.
  bool IsTitle(const Record& record, const Record& next) const {
    const auto first = std::ranges::find_if_not(record.cells, &Text::empty);
    if (!IsWord(Cell(record, first - record.cells.begin()))) return false;
    const auto [numbers, words] = CountInNumericColumns(next);
    const bool header_follows = words > 0 && words >= numbers;
    const bool row_of_data = CountInNumericColumns(record).first > 0 && !numeric_[0];
    if (record.cells.size() == width_) {
      if (header_follows && absl::StartsWith(record[0], "#")) return true;
      return header_follows
                 ? record.Filled() < next.Filled()
                 : !row_of_data && 2 * record.Filled() <= used_ && record.Filled() + 1 < used_;
    }
    // A header can be one short, without a name for the row names, or one long after a # or with a
    // delimiter at its end.
    if (!header_follows && next.cells.size() == width_) {
      if (record.cells.size() > width_)
        return record.cells.size() > width_ + 1 && record.Filled() > width_ + 1;
      if (record.cells.size() + 1 == width_ || record.Filled() >= used_) return false;
    }
    return !row_of_data || header_follows || 2 * record.cells.size() <= width_;
  }

  // Years or wavelengths: evenly rising whole numbers, unlike the values below.
  bool IsSequence(const Record& record) const {
    std::vector<double> terms;
    size_t unlike = 0;
    size_t judged = 0;
    for (size_t j = 0; j < width_; ++j) {
      const std::optional<double> term = Number(record[j]);
      if (!term) continue;
      terms.push_back(*term);
      if (values_[j].empty()) continue;
      const auto [low, high] = std::ranges::minmax(values_[j]);
      const size_t whole =
          std::ranges::count_if(values_[j], [](double v) { return v == std::trunc(v); });
      unlike += 2 * whole < values_[j].size() || *term < 3 * low - 2 * high - 10 ||
                        *term > 3 * high - 2 * low + 10
                    ? 1
                    : 0;
      ++judged;
    }
    if (terms.size() < 2 || terms[0] != std::trunc(terms[0]) || terms[1] - terms[0] < 1)
      return false;
    for (size_t i = 2; i < terms.size(); ++i) {
      if (terms[i] - terms[i - 1] != terms[1] - terms[0]) return false;
    }
    const bool long_enough = terms.size() >= 5 || (terms.size() >= 3 && terms[1] == 1) ||
                             (terms[0] >= 1800 && terms[0] <= 2200);
    return long_enough && 2 * unlike > judged;
  }

  std::span<const Record> records_;
  size_t width_;
  GapMarkers gaps_;
  std::vector<std::vector<double>> values_;
  std::vector<bool> numeric_;
  std::vector<bool> has_unit_;
  size_t used_ = 0;
};

}  // namespace

Top FindTop(std::span<const Record> records, size_t width, const ReadOptions& options) {
  const HeaderFinder finder(records, width, options);
  const auto [first, found] = finder.Find();
  Top top{.first = found && options.header == false ? 0 : first,
          .header = options.header.value_or(found)};
  top.data = top.first + (top.header ? 1 : 0);
  while (top.header && top.data <= top.first + kMostUnitRows && top.data + 1 < records.size() &&
         finder.IsUnits(records[top.data]))
    ++top.data;
  return top;
}

}  // namespace somkit
