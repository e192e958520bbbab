#include "core/table/cells.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace somkit {
namespace {

template <typename Words>
bool AmongIgnoringCase(Text text, const Words& words) {
  return std::ranges::any_of(words, [&](Text word) { return absl::EqualsIgnoreCase(text, word); });
}

template <typename T>
void AppendShortest(T value, std::string& out) {
  if (std::isnan(value)) return;
  std::array<char, 32> text{};
  // Whole numbers stay whole: a label 100000 must not become 1e+05.
  const bool plain = std::abs(value) < 1e15 && std::abs(value) >= 1e-5;
  const bool whole = std::abs(value) < 1e15 && value == std::trunc(value);
  char* end = whole
                  ? std::to_chars(text.begin(), text.end(), static_cast<int64_t>(value)).ptr
                  : std::to_chars(text.begin(), text.end(), value,
                                  plain ? std::chars_format::fixed : std::chars_format::scientific)
                        .ptr;
  out.append(text.begin(), end - text.begin());
}

}  // namespace

[[gnu::flatten]] double NumberOrNan(Text text, char decimal) {
  if (text.empty()) return std::nan("");
  // Signs follow no pattern, so they are taken off without a branch.
  const int minus = static_cast<int>(text[0] == '-');
  text.remove_prefix(minus + static_cast<int>(text[0] == '+'));
  if (text.empty() || text[0] == '-') return std::nan("");
  double value = 0;
  const fast_float::parse_options options(fast_float::chars_format::general, decimal);
  const auto [end, error] =
      fast_float::from_chars_advanced(text.begin(), text.end(), value, options);
  return error == std::errc() && end == text.end() ? value * (1 - 2 * minus) : std::nan("");
}

void AppendNumber(double value, std::string& out) { AppendShortest(value, out); }
void AppendNumber(float value, std::string& out) { AppendShortest(value, out); }

std::string FormatNumber(double value) {
  std::string text;
  AppendNumber(value, text);
  return text;
}

bool IsGap(Text text) {
  static constexpr std::array<Text, 10> kWords = {"",     "?",    "na",   "nan",  "n/a",
                                                  "null", "#n/a", "<na>", "-nan", "#na"};
  return text.size() <= 4 && AmongIgnoringCase(text, kWords);
}

bool IsNumericGap(Text text) {
  static constexpr std::array<Text, 7> kWords = {"none", "nil", "missing", "-",
                                                 "--",   ".",   "\u2013"};
  return IsGap(text) || AmongIgnoringCase(text, kWords);
}

void GapMarkers::AddIfNumber(const std::string& word) {
  const std::optional<double> number = ParseNumber(word);
  if (!number) return;
  numbers_.push_back(*number);
  if (const double as_float = static_cast<float>(*number); as_float != *number) {
    numbers_.push_back(as_float);
  }
}

bool GapMarkers::Has(Text text) const { return AmongIgnoringCase(text, words_); }

std::string Quoted(Text text) {
  constexpr size_t kLongest = 60;
  size_t length = std::min(text.size(), kLongest);
  while (length > 0 && length < text.size() && (text[length] & 0xC0) == 0x80) --length;
  return absl::StrCat("\"", absl::Utf8SafeCHexEscape(text.substr(0, length)),
                      length < text.size() ? "...\"" : "\"");
}

std::string QuotedList(const std::vector<std::string>& names) {
  constexpr size_t kMost = 12;
  std::string list;
  for (size_t i = 0; i < std::min(names.size(), kMost); ++i) {
    absl::StrAppend(&list, i > 0 ? ", " : "", Quoted(names[i]));
  }
  if (names.size() > kMost) absl::StrAppend(&list, " and ", names.size() - kMost, " more");
  return list;
}

bool NaturalLess(const std::string& a, const std::string& b) {
  const std::optional<double> x = ParseNumber(a);
  const std::optional<double> y = ParseNumber(b);
  return std::tuple(!x, x, Text(a)) < std::tuple(!y, y, Text(b));
}

}  // namespace somkit
