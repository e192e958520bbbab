// Excel workbooks. A sheet is streamed as CSV into the delimited reader, which finds its table.
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/civil_time.h"
#include "core/formats/readers.h"
#include "core/formats/zipped_xml.h"

namespace somkit {
namespace {

using Attribute = XmlHandler::Attribute;

constexpr int kMostSheetRows = 1 << 20;
constexpr int kMostSheetColumns = 1 << 14;

struct Workbook {
  std::string sheet_path;
  absl::CivilSecond day_zero{1899, 12, 30};
  std::vector<std::string> strings;
  std::vector<bool> date_styles;
};

size_t Index(Text text) {
  uint32_t index = 0;
  return absl::SimpleAtoi(text, &index) ? index : 0;
}

Status FindSheet(Input& input, const ReadOptions& options, Workbook& book) {
  std::vector<std::string> names;
  std::vector<std::string> ids;
  RETURN_IF_ERROR(
      ZippedXml::ReadAll(input, "xl/workbook.xml", {[&](Text element, const Attribute& attribute) {
                           if (attribute("date1904") == "1" || attribute("date1904") == "true")
                             book.day_zero = absl::CivilSecond(1904, 1, 1);
                           if (element != "sheet") return;
                           names.emplace_back(attribute("name"));
                           ids.emplace_back(attribute("id"));
                         }}));
  if (names.empty())
    return input.Fault(
        "this zip archive is not an .xlsx workbook; unpack it, or save the table as CSV or .xlsx");
  size_t chosen =
      options.sheet.empty() ? 0 : std::ranges::find(names, options.sheet) - names.begin();
  if (chosen == names.size()) chosen = Index(options.sheet) - 1;
  if (chosen >= names.size())
    return input.Fault("there is no sheet ", Quoted(options.sheet), "; it has ", QuotedList(names));
  if (options.sheet.empty() && names.size() > 1) {
    options.note(
        Cat(input.name(), ": read the first of the sheets ", QuotedList(names), "; see --sheet."));
  }
  return ZippedXml::ReadAll(
      input, "xl/_rels/workbook.xml.rels", {[&](Text /*element*/, const Attribute& attribute) {
        const Text target = attribute("Target");
        if (attribute("Id") != ids[chosen]) return;
        book.sheet_path = absl::StartsWith(target, "/") ? std::string(target.substr(1))
                                                        : absl::StrCat("xl/", target);
      }});
}

// Whether a number format has a part of a date, outside its quotes and brackets.
bool ShowsDate(Text code) {
  for (size_t at = 0; at < code.size(); ++at) {
    if (absl::StrContains("ymdhs", absl::ascii_tolower(code[at]))) return true;
    if (code[at] == '"' || code[at] == '[')
      at = std::min(code.size(), code.find(code[at] == '"' ? '"' : ']', at + 1));
    else if (absl::StrContains("\\_*", code[at]))
      ++at;
  }
  return false;
}

Status ReadStyles(Input& input, Workbook& book) {
  std::map<size_t, bool> custom;
  bool in_cell_styles = false;
  const auto start = [&](Text element, const Attribute& attribute) {
    const size_t id = Index(attribute("numFmtId"));
    if (element == "numFmt") custom.emplace(id, ShowsDate(attribute("formatCode")));
    in_cell_styles |= element == "cellXfs";
    if (element != "xf" || !in_cell_styles) return;
    book.date_styles.push_back(
        custom.contains(id) ? custom[id] : (id >= 14 && id <= 22) || (id >= 45 && id <= 47));
  };
  return ZippedXml::ReadAll(input, "xl/styles.xml", {start});
}

Status ReadStrings(Input& input, Workbook& book) {
  bool phonetic = false;
  const auto start = [&](Text element, const Attribute& /*attribute*/) {
    if (element == "si") book.strings.emplace_back();
    phonetic = element == "rPh" || (phonetic && element != "si");
  };
  const auto end = [&](Text element, Text text) {
    if (element == "t" && !phonetic && !book.strings.empty())
      absl::StrAppend(&book.strings.back(), text);
  };
  return ZippedXml::ReadAll(input, "xl/sharedStrings.xml", {start, end});
}

// Writes a sheet's cells as CSV, with each row on the line of its number.
class SheetWriter {
 public:
  explicit SheetWriter(const Workbook& book) : book_(book) {}

  std::string& csv() { return csv_; }

  void Start(Text element, const Attribute& attribute) {
    if (element == "row") {
      const size_t row =
          std::max(std::min<size_t>(Index(attribute("r")), kMostSheetRows), row_ + 1);
      csv_.append(row - std::exchange(row_, row) - 1, '\n');
      column_ = written_ = 0;
    } else if (element == "c") {
      size_t column = 0;
      for (const char letter : attribute("r").substr(0, 3)) {
        if (absl::ascii_isupper(letter)) column = column * 26 + letter - 'A' + 1;
      }
      column_ = std::max(std::min<size_t>(column, kMostSheetColumns), column_ + 1);
      type_ = std::string(attribute("t"));
      style_ = Index(attribute("s"));
      value_.clear();
    }
  }

  void End(Text element, Text text) {
    if (element == "v" || element == "t") absl::StrAppend(&value_, text);
    if (element == "row") csv_ += '\n';
    if (element != "c" || value_.empty() || column_ <= written_ || csv_.size() > kMostBuffered)
      return;
    csv_.append(column_ - std::max<size_t>(std::exchange(written_, column_), 1), ',');
    absl::StrAppend(&csv_, "\"",
                    absl::StrReplaceAll(Shown(), {{"\"", "\"\""}, {"\n", " "}, {"\r", ""}}), "\"");
  }

 private:
  std::string Shown() const {
    if (type_ == "s")
      return Index(value_) < book_.strings.size() ? book_.strings[Index(value_)] : "#REF!";
    if (type_ == "b") return value_ == "1" ? "TRUE" : "FALSE";
    const std::optional<double> number =
        type_.empty() || type_ == "n" ? ParseNumber(value_) : std::nullopt;
    if (!number) return value_;
    if (style_ >= book_.date_styles.size() || !book_.date_styles[style_] ||
        !(std::abs(*number) < 1e7))
      return FormatNumber(*number);
    const absl::CivilSecond time = book_.day_zero + std::llround(*number * 86'400);
    return *number == std::trunc(*number) ? absl::FormatCivilTime(absl::CivilDay(time))
                                          : absl::FormatCivilTime(time);
  }

  const Workbook& book_;
  std::string csv_;
  size_t row_ = 0;
  size_t column_ = 0;
  size_t written_ = 0;
  std::string type_;
  size_t style_ = 0;
  std::string value_;
};

}  // namespace

Status ReadXlsx(Input& input, const ReadOptions& options, const ChunkSink& sink) {
  Workbook book;
  RETURN_IF_ERROR(FindSheet(input, options, book));
  RETURN_IF_ERROR(ReadStyles(input, book));
  RETURN_IF_ERROR(ReadStrings(input, book));
  SheetWriter writer(book);
  ASSIGN_OR_RETURN(const std::unique_ptr<ZippedXml> sheet,
                   ZippedXml::Open(input, book.sheet_path,
                                   {std::bind_front(&SheetWriter::Start, &writer),
                                    std::bind_front(&SheetWriter::End, &writer)}));
  Input csv(input.name(), [&](char* out, size_t size) -> StatusOr<size_t> {
    for (bool more = true; more && writer.csv().empty();) {
      ASSIGN_OR_RETURN(more, sheet->Advance());
    }
    if (writer.csv().size() > kMostBuffered) return input.Fault("the sheet's cells are too long");
    const size_t count = writer.csv().copy(out, size);
    writer.csv().erase(0, count);
    return count;
  });
  ReadOptions as_csv = options;
  as_csv.delimiter = ',';
  as_csv.decimal = '.';
  return ReadDelimited(csv, as_csv, sink, /*ragged=*/true);
}

}  // namespace somkit
