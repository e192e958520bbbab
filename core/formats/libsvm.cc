// LIBSVM's sparse text: a label, then index:value pairs. What is left out is 0.
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/formats/chunks.h"
#include "core/formats/readers.h"

namespace somkit {
namespace {

using Pairs = std::vector<std::pair<int, Text>>;

Status ForEachRow(Input& input, const std::function<Status(Text label, const Pairs&)>& use) {
  for (Pairs pairs;; pairs.clear()) {
    ASSIGN_OR_RETURN(const std::optional<Text> line, input.NextLine());
    if (!line) return OkStatus();
    const std::vector<Text> words = Words(line->substr(0, line->find('#')));
    if (words.empty()) continue;
    for (const Text word : std::span(words).subspan(1)) {
      const std::pair<Text, Text> parts = absl::StrSplit(word, absl::MaxSplits(':', 1));
      int index = 0;
      if (parts.first == "qid") continue;
      if (!absl::SimpleAtoi(parts.first, &index) || index < 0 || index >= kMostFileColumns - 1 ||
          parts.second.empty()) {
        return input.Fault(Quoted(word), " is not index:value with an index under ",
                           kMostFileColumns - 1);
      }
      pairs.emplace_back(index, parts.second);
    }
    RETURN_IF_ERROR(use(words[0], pairs));
  }
}

}  // namespace

Status ReadLibsvm(Input& input, const ReadOptions& options, const ChunkSink& sink) {
  // A first pass finds the width.
  int first = 1;
  int last = std::max(options.least_width, 1);
  int64_t rows = 0;
  int64_t values = 0;
  RETURN_IF_ERROR(ForEachRow(input, [&](Text /*label*/, const Pairs& pairs) {
    for (const auto& [index, value] : pairs)
      std::tie(first, last) = std::pair(std::min(first, index), std::max(last, index));
    ++rows;
    values += std::ssize(pairs) + 1;
    return OkStatus();
  }));
  // A width that a model asks for is no claim of the file.
  if (last > options.least_width && rows * last > std::max(int64_t{1} << 18, 2000 * values)) {
    return absl::ResourceExhaustedError(
        Cat(input.name(), ": ", values, " values would fill ", rows, " rows of ", last,
            " columns; somkit's tables are dense, so reduce the features first"));
  }
  Layout layout{input.name()};
  for (int index = first; index <= last; ++index) layout.columns.push_back({Cat("f", index)});
  layout.columns.push_back({"label"});
  RETURN_IF_ERROR(layout.Finish(options));
  RETURN_IF_ERROR(input.Seek(0));
  RowCollector collector(layout, sink);
  RETURN_IF_ERROR(ForEachRow(input, [&](Text label, const Pairs& pairs) {
    std::vector<Text> cells(layout.columns.size(), "0");
    for (const auto& [index, value] : pairs) cells[std::clamp(index, first, last) - first] = value;
    cells.back() = label;
    return collector.Add(cells, input.line());
  }));
  return collector.Flush();
}

}  // namespace somkit
