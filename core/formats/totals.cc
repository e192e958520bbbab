#include "core/formats/totals.h"

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "core/formats/splitter.h"

namespace somkit {
namespace {

constexpr int kMostClosingLines = 10;

enum class Line : uint8_t { kData, kTotals, kRemark };

Line KindOf(Text line, char delimiter) {
  static constexpr std::array<Text, 4> kWords = {"total", "totals", "grand total", "sum"};
  Splitter splitter(line, delimiter);
  std::vector<Text> cells;
  splitter.Next(cells);
  std::erase(cells, Text());
  if (splitter.open_quote()) return Line::kData;
  if (cells.size() < 2) return Line::kRemark;
  const std::string word = absl::AsciiStrToLower(absl::StripSuffix(cells[0], ":"));
  // These are often categories, so they go only with a row of totals above them.
  if (word == "average" || word == "mean") return Line::kRemark;
  return std::ranges::count(kWords, word) > 0 ? Line::kTotals : Line::kData;
}

// Takes the last line that is not empty off the text.
Text TakeLastLine(Text& text) {
  const size_t start = text.find_last_of("\r\n", text.find_last_not_of("\r\n")) + 1;
  const Text line = text.substr(start);
  text = text.substr(0, text.substr(0, start).find_last_not_of("\r\n") == Text::npos ? 0 : start);
  return line;
}

}  // namespace

bool DropTotals(std::string& text, char delimiter) {
  size_t end = 0;
  Text rest = text;
  Line kind = Line::kRemark;
  for (int i = 0; i < kMostClosingLines && kind != Line::kData && !rest.empty(); ++i) {
    kind = KindOf(TakeLastLine(rest), delimiter);
    if (kind == Line::kTotals) end = rest.size();
  }
  if (end == 0 || kind != Line::kData) return false;
  // If such a word starts any other line, it is a category.
  while (!rest.empty()) {
    if (KindOf(TakeLastLine(rest), delimiter) == Line::kTotals) return false;
  }
  text.resize(end);
  return true;
}

}  // namespace somkit
