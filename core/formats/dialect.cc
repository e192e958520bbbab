#include "core/formats/dialect.h"

#include <cmath>
#include <map>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/formats/numbers.h"
#include "core/formats/splitter.h"
#include "core/table/amount.h"

namespace somkit {
namespace {

constexpr size_t kMostTitleRows = 50;

struct Record {
  std::vector<Text> cells;
  int64_t line;
  size_t offset;

  Text operator[](size_t i) const { return i < cells.size() ? cells[i] : Text(); }
  size_t Filled() const { return cells.size() - std::ranges::count(cells, Text()); }
};

// The number in a cell that has a currency or percent sign; or else the cell.
Text WithoutUnit(Text cell) {
  const Amount amount = Amount::Of(cell);
  return amount.unit.empty() ? cell : amount.digits;
}

// The sign of the column's first amount; one with another sign will not be a number. Beside plain
// numbers, a percent sign leaves their scale in doubt.
Text UnitOf(std::span<const Record> rows, size_t column) {
  for (const Record& row : rows) {
    const Amount amount = Amount::Of(row[column]);
    if (amount.unit.empty() || !LooksNumeric(amount.digits)) continue;
    const auto plain = [&](const Record& other) { return LooksNumeric(other[column]); };
    return amount.unit == "%" && std::ranges::any_of(rows, plain) ? Text() : amount.unit;
  }
  return {};
}

// The sample as one delimiter splits it, without its blank records.
struct Reading {
  Reading(Text sample, char delimiter, int64_t first_line, bool ragged, size_t most_cells)
      : splitter(sample, delimiter, first_line) {
    std::map<size_t, size_t> widths;
    for (size_t cells = 0; cells < most_cells || records.size() < 4;) {
      Record record{.offset = sample.size() - splitter.rest().size()};
      if (!splitter.Next(record.cells)) break;
      record.line = splitter.line();
      cells += record.cells.size();
      if (record.Filled() == 0) continue;
      ++widths[record.cells.size()];
      records.push_back(std::move(record));
    }
    for (const auto& [candidate, count] : widths) {
      if (ragged || count >= usual) std::tie(width, usual) = std::pair(candidate, count);
    }
    for (Record& record : records) record.cells.resize(ragged ? width : record.cells.size());
  }

  // The right delimiter gives records of one width, whose cells are numbers.
  double Score() const {
    double numeric = 0;
    for (const Record& record : records) {
      if (record.cells.size() != width) continue;
      numeric += static_cast<double>(std::ranges::count_if(
          record.cells, [](Text cell) { return IsGap(cell) || LooksNumeric(WithoutUnit(cell)); }));
    }
    return (static_cast<double>(usual) + numeric / static_cast<double>(width)) /
           static_cast<double>(records.size());
  }

  Splitter splitter;
  std::vector<Record> records;
  size_t width = 0;  // That of most records.
  size_t usual = 0;  // How many have it.
};

char ChooseDelimiter(Text sample) {
  char chosen = ',';
  double best = 0;
  for (const char delimiter : {'\t', ';', ',', '|', ' '}) {
    const Reading reading(sample, delimiter, 1, /*ragged=*/false, 10'000);
    if (reading.width < 2 || reading.Score() <= best + 1e-9) continue;
    // Spaces split text too, so they count only between numbers.
    if (delimiter == ' ' && reading.Score() <= 1) continue;
    std::tie(chosen, best) = std::pair(delimiter, reading.Score());
  }
  return chosen;
}

class HeaderFinder {
 public:
  HeaderFinder(const Reading& reading, const ReadOptions& options)
      : records_(reading.records),
        width_(reading.width),
        gaps_(options.missing),
        values_(width_),
        numeric_(width_),
        has_unit_(width_) {
    // The later half of the records shows what the columns hold.
    const auto later = std::span(records_).subspan(std::min(records_.size() / 2, kMostTitleRows));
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
                     (i + 1 < records_.size() && IsSequence(record))};
    }
    return {0, false};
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

  // Years, wavelengths, or pandas' 0, 1, 2: evenly rising whole numbers, unlike the values below.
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

  const std::vector<Record>& records_;
  size_t width_;
  GapMarkers gaps_;
  std::vector<std::vector<double>> values_;
  std::vector<bool> numeric_;
  std::vector<bool> has_unit_;
  size_t used_ = 0;
};

// Cells that only one mark can read decide it. A cell that each reads differently needs that help.
StatusOr<char> ChooseDecimal(const std::string& source, std::span<const Record> rows,
                             char delimiter) {
  int64_t lead = 0;
  bool settled = false;
  Status doubt;
  for (const Record& row : rows) {
    for (size_t j = 0; j < row.cells.size(); ++j) {
      if (std::ranges::none_of(row[j], [](char c) { return c == '.' || c == ','; })) continue;
      const Text cell = WithoutUnit(row[j]);
      const bool dot = IsWrittenNumber(cell, '.');
      const bool comma = IsWrittenNumber(cell, ',');
      lead += static_cast<int>(dot) - static_cast<int>(comma);
      settled |= dot != comma;
      if (dot && comma && doubt.ok() && (delimiter == ';' || absl::StrContains(row[j], ','))) {
        doubt = Invalid(source, ", line ", row.line, ", column ", j + 1, ": ", Quoted(row[j]),
                        " may have decimals or thousands, and the file does not show which; pass "
                        "--decimal , or --decimal .");
      }
    }
  }
  if (settled) return lead >= 0 ? '.' : ',';
  RETURN_IF_ERROR(doubt);
  return kUnsettled;
}

// One name per cell of a record.
StatusOr<std::vector<Text>> Names(const std::string& source, const Record& header,
                                  std::span<const Record> rows, size_t width) {
  std::vector<Text> names = header.cells;
  // NumPy writes its header as a comment.
  if (names.size() > width && names[0] == "#") names.erase(names.begin());
  if (absl::ConsumePrefix(names.data(), "# "))
    names[0] = absl::StripLeadingAsciiWhitespace(names[0]);
  while (names.size() > width && names.back().empty()) names.pop_back();
  const auto filled = [&](size_t j) {
    return std::ranges::any_of(rows, [j](const Record& row) { return !row[j].empty(); });
  };
  while (names.size() < width && !filled(width - 1)) --width;
  if (names.size() + 1 == width) {
    // R leaves out the name of its row names, which are all different and never fractions.
    std::map<Text, int> seen;
    const auto is_name = [&](const Record& row) {
      return ++seen[row[0]] == 1 &&
             (!LooksNumeric(row[0]) || std::ranges::all_of(row[0], absl::ascii_isdigit));
    };
    if (std::ranges::all_of(rows, is_name) && (names.size() > 1 || rows[0][0] == "1"))
      names.insert(names.begin(), "");
  }
  if (names.size() == width) return names;
  return Invalid(source, ", line ", header.line, ": the header has ", names.size(),
                 " names, but the rows have ", width, " cells. Pass --skip ", header.line,
                 " if it is a title, or --delimiter if the rows are split wrongly");
}

void PlanColumns(std::vector<Text> names, std::span<const Record> rows, size_t width,
                 Dialect& dialect) {
  const bool named = !names.empty();
  names.resize(width);
  for (size_t j = 0; j < width; ++j) {
    dialect.used.push_back(!names[j].empty() || std::ranges::any_of(rows, [j](const Record& row) {
      return !row[j].empty();
    }));
  }
  if (!named) {
    // Without names, position matters, so only the empty columns at either side can go.
    const auto first = std::find(dialect.used.begin(), dialect.used.end(), true);
    std::fill(first, std::find(dialect.used.rbegin(), dialect.used.rend(), true).base(), true);
  }
  for (size_t j = 0; j < width; ++j) {
    if (!dialect.used[j]) continue;
    const bool nameless = named && (names[j].empty() || absl::StartsWith(names[j], "Unnamed: "));
    dialect.layout.columns.push_back(
        {.name = named && names[j].empty() ? Cat("column ", j + 1) : std::string(names[j]),
         .auxiliary = nameless && dialect.layout.columns.empty(),
         .unit = UnitOf(rows, j)});
  }
}

}  // namespace

StatusOr<Dialect> Sniff(const std::string& source, Text sample, int64_t first_line, bool ragged,
                        const ReadOptions& options) {
  if (absl::StrContains(sample.substr(0, 4096), '\0')) {
    return Invalid(source,
                   " is not a text table, nor in a format that somkit reads; if it is UTF-16, pass "
                   "--encoding utf-16le");
  }
  Dialect dialect{.delimiter = options.delimiter ? *options.delimiter : ChooseDelimiter(sample),
                  .layout = {source}};
  const Reading reading(sample, dialect.delimiter, first_line, ragged, 40'000);
  if (reading.records.empty()) return Invalid(source, " is empty");
  auto [first, header] = HeaderFinder(reading, options).Find();
  if (options.header) {
    if (header && !*options.header) first = 0;
    header = *options.header;
  }
  const Record& top = reading.records[first];
  const std::span<const Record> rows = std::span(reading.records).subspan(first + (header ? 1 : 0));
  if (rows.empty()) return Invalid(source, " has a header but no rows");
  if (first > 0)
    options.note(
        Cat(source, ": the table starts at line ", top.line, "; the lines above it were skipped."));
  if (header && !options.header && LooksNumeric(top[top.cells.size() / 2])) {
    options.note(Cat(source, ": line ", top.line,
                     " was taken as the header; pass --header no if it is data."));
  }
  dialect.data_offset = rows[0].offset;

  std::vector<Text> names;
  if (header) {
    ASSIGN_OR_RETURN(
        names, Names(source, top, rows, rows.size() > 2 ? reading.width : rows[0].cells.size()));
  }
  PlanColumns(names, rows,
              header            ? names.size()
              : rows.size() > 2 ? reading.width
                                : rows[0].cells.size(),
              dialect);
  ASSIGN_OR_RETURN(dialect.layout.decimal, options.decimal
                                               ? *options.decimal
                                               : ChooseDecimal(source, rows, dialect.delimiter));
  RETURN_IF_ERROR(dialect.layout.Finish(options));
  return dialect;
}

}  // namespace somkit
