// Weka's ARFF, with dense or sparse rows.
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "core/formats/chunks.h"
#include "core/formats/readers.h"

namespace somkit {
namespace {

// Takes a word, in either quotes or none, and the comma after it if there is one.
std::string TakeWord(Text& text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  std::string word;
  size_t at = 0;
  if (!text.empty() && (text[0] == '\'' || text[0] == '"')) {
    for (at = 1; at < text.size() && text[at] != text[0]; ++at) {
      word += text[text[at] == '\\' && at + 1 < text.size() ? ++at : at];
    }
    ++at;
  } else {
    word = std::string(text.substr(0, at = text.find_first_of(", \t{}")));
  }
  text = absl::StripLeadingAsciiWhitespace(text.substr(std::min(at, text.size())));
  if (absl::StartsWith(text, ",")) text.remove_prefix(1);
  return word;
}

// `blanks` holds what a sparse row leaves out: 0, or a nominal attribute's first value.
Status SplitRow(Text line, const Input& input, const std::vector<std::string>& blanks,
                std::vector<std::string>& cells) {
  cells.clear();
  if (line[0] != '{') {
    while (!line.empty() && line[0] != '%') {
      if (line[0] == '{' || line[0] == '}')
        return input.Fault("weights in braces are not read; make them a column");
      cells.push_back(TakeWord(line));
    }
    return OkStatus();
  }
  cells = blanks;
  for (line.remove_prefix(1); !absl::StartsWith(absl::StripLeadingAsciiWhitespace(line), "}");) {
    size_t index = 0;
    if (!absl::SimpleAtoi(TakeWord(line), &index) || index >= cells.size()) {
      return input.Fault("a sparse row needs indices from 0 to ", cells.size() - 1,
                         ", and a closing brace");
    }
    cells[index] = TakeWord(line);
  }
  return OkStatus();
}

}  // namespace

Status ReadArff(Input& input, const ReadOptions& options, const ChunkSink& sink) {
  Layout layout{input.name()};
  std::vector<std::string> blanks;
  RowCollector collector(layout, sink);
  std::vector<std::string> cells;
  for (bool in_data = false;;) {
    ASSIGN_OR_RETURN(const std::optional<Text> next, input.NextLine());
    if (!next) return in_data ? collector.Flush() : input.Fault("the @data line is missing");
    Text line = absl::StripAsciiWhitespace(*next);
    if (line.empty() || line[0] == '%') continue;
    if (in_data) {
      RETURN_IF_ERROR(SplitRow(line, input, blanks, cells));
      RETURN_IF_ERROR(collector.Add(std::vector<Text>(cells.begin(), cells.end()), input.line()));
      continue;
    }
    const std::string keyword = absl::AsciiStrToLower(TakeWord(line));
    if (keyword == "@attribute") {
      ColumnPlan& column = layout.columns.emplace_back(ColumnPlan{TakeWord(line)});
      const bool nominal = absl::StartsWith(line, "{");
      line.remove_prefix(nominal ? 1 : 0);
      const std::string word = TakeWord(line);
      const std::string type = nominal ? "" : absl::AsciiStrToLower(word.substr(0, word.find('[')));
      column.text = type != "numeric" && type != "real" && type != "integer";
      if (column.text && !nominal && type != "string" && type != "date") {
        return input.Fault("attributes of type ", Quoted(word), " are not read");
      }
      blanks.push_back(nominal ? word : column.text ? "" : "0");
    } else if (keyword == "@data") {
      in_data = true;
      RETURN_IF_ERROR(layout.Finish(options));
    } else if (!absl::StartsWith(keyword, "@")) {
      return input.Fault("expected @attribute or @data, not ", Quoted(keyword));
    }
  }
}

}  // namespace somkit
