#include "core/formats/read.h"

#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "core/formats/chunks.h"
#include "core/formats/readers.h"

namespace somkit {
namespace {

using Reader = std::function<Status(Input&, const ReadOptions&, const ChunkSink&)>;

struct Foreign {
  Text magic;
  const char* format;
  const char* remedy;
};

constexpr const char* kSaveAsCsv = "save the table as CSV or .npy";
constexpr const char* kUnpack = "unpack it, or pack it with gzip";
constexpr std::array<Foreign, 16> kForeign = {{
    {"PAR1\x15", "a Parquet file",
     "save it as CSV, as with pandas.read_parquet(path).to_csv(...), or use the Python client"},
    {"ARROW1", "an Arrow or Feather file", kSaveAsCsv},
    {"\x89HDF", "an HDF5 or NetCDF file", kSaveAsCsv},
    {"CDF\x01", "a NetCDF file", kSaveAsCsv},
    {"CDF\x02", "a NetCDF file", kSaveAsCsv},
    {"\xD0\xCF\x11\xE0", "an old or encrypted Excel workbook",
     "save it as .xlsx without a password, or as CSV"},
    {"MATLAB 5", "a MATLAB file", kSaveAsCsv},
    {"SQLite format 3", "an SQLite database", kSaveAsCsv},
    {"RDX3\n", "an R data file", kSaveAsCsv},
    {"%PDF-", "a PDF document", kSaveAsCsv},
    {"\x80\x04\x95", "a Python pickle", kSaveAsCsv},
    {"\x80\x05\x95", "a Python pickle", kSaveAsCsv},
    {"BZh91AY", "a bzip2 file", kUnpack},
    {"\xFD"
     "7zXZ",
     "an xz file", kUnpack},
    {"\x28\xB5\x2F\xFD", "a Zstandard file", kUnpack},
    {"SOMKITM", "a somkit model", "store it with somkit models import"},
}};

bool IsCount(Text word) {
  return word.size() < 8 && std::ranges::all_of(word, absl::ascii_isdigit);
}

bool IsSparsePair(Text word) {
  const std::pair<Text, Text> parts = absl::StrSplit(word, absl::MaxSplits(':', 1));
  return !parts.first.empty() && (IsCount(parts.first) || parts.first == "qid") &&
         ParseNumber(parts.second);
}

// A dimension, alone or with a codebook's shape, above a row of at least that many numbers.
bool IsPak(const std::vector<Text>& first, const std::vector<Text>& second) {
  if (!IsCount(first[0]) || static_cast<double>(second.size()) < ParseNumber(first[0]))
    return false;
  if (first.size() > 1) return first[1] == "hexa" || first[1] == "rect" || first[1] == "lvq";
  return second.size() > 1 && (second[0] == "x" || ParseNumber(second[0]));
}

// The reader that the first lines call for, or null for delimited text.
StatusOr<Reader> TextReader(Input& input) {
  ASSIGN_OR_RETURN(const Text start, input.Peek(1 << 18));
  std::vector<std::vector<Text>> lines;
  int percent_lines = 0;
  for (const Text line : absl::StrSplit(start, absl::ByAnyChar("\r\n"), absl::SkipWhitespace())) {
    const std::vector<Text> words = Words(line.substr(0, 1 << 17));
    if (words.empty() || line[0] == '#') continue;
    if (line[0] != '%') lines.push_back(words);
    if (line[0] == '%' && lines.empty() && IsCount(absl::StripAsciiWhitespace(line.substr(1))))
      ++percent_lines;
    if (lines.size() == 2) break;
  }
  if (lines.empty()) return Reader();
  const std::vector<Text>& first = lines[0];
  if (absl::EqualsIgnoreCase(first[0], "@relation")) return Reader(ReadArff);
  if (percent_lines >= 2) return Reader(ReadLrn);
  if (lines.size() == 2 && IsPak(first, lines[1])) return Reader(ReadPak);
  const auto sparse = [](const std::vector<Text>& words) {
    return words.size() > 1 && ParseNumber(words[0]) &&
           std::all_of(words.begin() + 1, std::ranges::find(words, "#"), IsSparsePair) &&
           IsSparsePair(words[1]);
  };
  if (sparse(first) || (first.size() == 1 && sparse(lines.back()))) return Reader(ReadLibsvm);
  if (absl::StartsWith(first[0], "[{") || absl::StartsWith(first[0], "{\"") || first[0] == "[" ||
      first[0] == "{") {
    return Invalid(input.name(), " is JSON, which somkit does not read; ", kSaveAsCsv);
  }
  return Reader();
}

Status Dispatch(Input input, const ReadOptions& options, const ChunkSink& sink) {
  ASSIGN_OR_RETURN(const Text start, input.Peek(16));
  if (absl::StartsWith(start, "\x93NUMPY")) return ReadNpy(input, options, sink);
  if (absl::StartsWith(start, "PK\x03\x04")) return ReadXlsx(input, options, sink);
  if (absl::StartsWith(start, "FCS") && start.size() == 16 && start[4] == '.' && start[6] == ' ')
    return ReadFcs(input, options, sink);
  for (const Foreign& foreign : kForeign) {
    if (absl::StartsWith(start, foreign.magic)) {
      return Invalid(input.name(), " is ", foreign.format,
                     ", which somkit does not read as a table; ", foreign.remedy);
    }
  }
  ASSIGN_OR_RETURN(Input text, std::move(input).AsText(options.encoding));
  ASSIGN_OR_RETURN(const Reader reader,
                   options.delimiter || options.skip > 0 ? Reader() : TextReader(text));
  return reader ? reader(text, options, sink) : ReadDelimited(text, options, sink);
}

// Puts the chunk's columns in the order of `names`, which it must have and no others.
Status Align(const std::vector<std::string>& names, const std::string& first_file,
             v1::Table& chunk) {
  ASSIGN_OR_RETURN(const TableView view, TableView::Of(chunk));
  if (view.Names() == names) return OkStatus();
  const StatusOr<std::vector<int>> places = view.Find(names);
  if (!places.ok() || view.width() != std::ssize(names) || chunk.has_dense()) {
    return Invalid(chunk.source(), " does not have the same columns as ", first_file, ": ",
                   places.ok() ? Cat("it has ", view.width(), ", not ", names.size())
                               : Cat(places.status().message()));
  }
  google::protobuf::RepeatedPtrField<v1::Column> ordered;
  for (const int place : *places) ordered.Add(std::move(*chunk.mutable_columns(place)));
  chunk.mutable_columns()->Swap(&ordered);
  return OkStatus();
}

}  // namespace

Status ReadInput(Input input, const ReadOptions& options, const ChunkSink& sink) {
  std::string name = input.name();
  if (!IsUtf8(name)) name = Quoted(absl::CHexEscape(name));
  bool any = false;
  RETURN_IF_ERROR(Dispatch(std::move(input), options, [&](v1::Table chunk) -> Status {
    any = true;
    chunk.set_source(name);
    if (!options.file_column.empty() &&
        std::ranges::count(chunk.columns(), options.file_column, &v1::Column::name) == 0) {
      ASSIGN_OR_RETURN(const TableView view, TableView::Of(chunk));
      std::ranges::fill(AddStrings(chunk, options.file_column, view.rows()), name);
      chunk.mutable_columns()->rbegin()->set_auxiliary(true);
    }
    return sink(std::move(chunk));
  }));
  return any ? OkStatus() : Invalid(name, " has no rows");
}

Status ReadFiles(const std::vector<std::string>& paths, const ReadOptions& options,
                 const ChunkSink& sink) {
  std::vector<std::string> names;
  const ChunkSink aligned = [&](v1::Table chunk) -> Status {
    if (names.empty()) names = TableView::Of(chunk)->Names();
    RETURN_IF_ERROR(Align(names, paths[0], chunk));
    return sink(std::move(chunk));
  };
  for (const std::string& path : paths) {
    ASSIGN_OR_RETURN(Input input, Input::Open(path));
    RETURN_IF_ERROR(ReadInput(std::move(input), options, paths.size() > 1 ? aligned : sink));
  }
  return OkStatus();
}

}  // namespace somkit
