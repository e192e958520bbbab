#include "core/formats/dialect.h"

#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/formats/header.h"
#include "core/formats/numbers.h"
#include "core/formats/splitter.h"

namespace somkit {
namespace {

// The sample as one delimiter splits it, without its blank records.
struct Reading {
  Reading(Text sample, char delimiter, int64_t first_line, bool ragged, size_t most_cells)
      : splitter(sample, delimiter, first_line) {
    std::map<size_t, size_t> widths;
    for (size_t cells = 0; cells < most_cells || records.size() < 4;) {
      Record record{.offset = sample.size() - splitter.rest().size()};
      if (!splitter.Next(record.cells)) break;
      record.line = splitter.line();
      record.end = sample.size() - splitter.rest().size();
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

// Whether the commas are inside the numbers of a single column, as under a single name.
bool IsOneColumn(Text sample, const ReadOptions& options) {
  const Reading lines(sample, ';', 1, /*ragged=*/false, 10'000);
  const auto number = [](const Record& line) {
    return line.cells.size() == 1 && LooksNumeric(WithoutUnit(line[0])) &&
           !absl::StartsWith(line[0], ",");
  };
  if (lines.width != 1) return false;
  const Record& top = lines.records[0];
  const bool named =
      !number(top) && !absl::StartsWith(top[0], "#") && top[0].find_first_of(",\t|") == Text::npos;
  return (named || (options.decimal == ',' && number(top))) &&
         std::all_of(lines.records.begin() + 1, lines.records.end(),
                     [&](const Record& line) { return IsGap(line[0]) || number(line); });
}

char ChooseDelimiter(Text sample, const ReadOptions& options) {
  if (options.delimiter) return *options.delimiter;
  char chosen = ',';
  double best = 0;
  for (const char delimiter : {'\t', ';', ',', '|', ' '}) {
    const Reading reading(sample, delimiter, 1, /*ragged=*/false, 10'000);
    if (reading.width < 2 || reading.Score() <= best + 1e-9) continue;
    // Spaces split text too, so they count only between numbers.
    if (delimiter == ' ' && reading.Score() <= 1) continue;
    std::tie(chosen, best) = std::pair(delimiter, reading.Score());
  }
  return chosen == ',' && best > 0 && IsOneColumn(sample, options) ? ';' : chosen;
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
  Dialect dialect{.delimiter = ChooseDelimiter(sample, options), .layout = {source}};
  const Reading reading(sample, dialect.delimiter, first_line, ragged, 40'000);
  if (reading.records.empty()) return Invalid(source, " is empty");
  const auto [first, header, data] = FindTop(reading.records, reading.width, options);
  const Record& top = reading.records[first];
  const std::span<const Record> rows = std::span(reading.records).subspan(data);
  if (rows.empty()) return Invalid(source, " has a header but no rows");
  if (first > 0)
    options.note(
        Cat(source, ": the table starts at line ", top.line, "; the lines above it were skipped."));
  if (header && !options.header && LooksNumeric(top[top.cells.size() / 2])) {
    options.note(Cat(source, ": line ", top.line,
                     " was taken as the header; pass --header no if it is data."));
  }
  for (size_t i = first + 1; i < data; ++i)
    options.note(Cat(source, ": line ", reading.records[i].line,
                     " has words, such as units, in place of numbers, and was skipped."));
  dialect.data_offset = header ? reading.records[data - 1].end : rows[0].offset;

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
  ASSIGN_OR_RETURN(dialect.layout.decimal, ChooseDecimal(source, rows, dialect.delimiter, options));
  dialect.guard = DecimalGuard(dialect.layout.decimal, dialect.delimiter, options);
  RETURN_IF_ERROR(dialect.layout.Finish(options));
  return dialect;
}

}  // namespace somkit
