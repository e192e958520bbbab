// ESOM's .lrn: lines of % give the rows, the columns, their types and their names.
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/formats/chunks.h"
#include "core/formats/readers.h"

namespace somkit {
namespace {

// The declared number of columns is often wrong, so the types decide. Type 1 is a feature.
Status Plan(const std::vector<std::string>& header, const Input& input, Layout& layout) {
  if (header.size() < 3) return input.Fault("the line of column types is missing");
  const std::vector<Text> types = Words(header[2]);
  std::vector<Text> names(types.size());
  if (header.size() > 3) names = absl::StrSplit(header[3], '\t', absl::SkipWhitespace());
  if (names.size() != types.size()) names = Words(header[3]);
  if (names.size() != types.size())
    return input.Fault(names.size(), " names are given for ", types.size(), " columns");
  for (size_t j = 0; j < types.size(); ++j) {
    layout.columns.push_back(
        {.name = std::string(absl::StripAsciiWhitespace(names[j])), .auxiliary = types[j] != "1"});
  }
  return OkStatus();
}

}  // namespace

Status ReadLrn(Input& input, const ReadOptions& options, const ChunkSink& sink) {
  Layout layout{input.name()};
  RowCollector collector(layout, sink);
  std::vector<std::string> header;
  double rows = 0;
  while (true) {
    ASSIGN_OR_RETURN(const std::optional<Text> next, input.NextLine());
    if (!next) break;
    Text line = absl::StripAsciiWhitespace(*next);
    if (line.empty() || line[0] == '#') continue;
    if (rows == 0 && header.size() < 4 && absl::ConsumePrefix(&line, "%")) {
      header.emplace_back(absl::StripAsciiWhitespace(line));
      continue;
    }
    if (++rows == 1) {
      RETURN_IF_ERROR(Plan(header, input, layout));
      RETURN_IF_ERROR(layout.Finish(options));
    }
    RETURN_IF_ERROR(collector.Add(Words(line), input.line()));
  }
  if (!header.empty() && rows < ParseNumber(header[0]).value_or(0)) {
    return input.Fault("the file is cut short: it declares ", header[0], " rows, but has ", rows);
  }
  return collector.Flush();
}

}  // namespace somkit
