#include "core/formats/numbers.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace somkit {
namespace {

Text TakeDigits(Text& text) {
  const Text digits =
      text.substr(0, std::ranges::find_if_not(text, absl::ascii_isdigit) - text.begin());
  text.remove_prefix(digits.size());
  return digits;
}

}  // namespace

std::optional<double> ParseWritten(Text text, char decimal) {
  if (decimal == kUnsettled) return ParseNumber(text);
  if (text.empty() || text.back() == ',') return std::nullopt;
  if (const std::optional<double> number = ParseNumber(text, decimal)) return number;

  const bool negative = absl::ConsumePrefix(&text, "-") || absl::ConsumePrefix(&text, "\u2212");
  if (!negative) absl::ConsumePrefix(&text, "+");
  const Text lead = TakeDigits(text);
  if (lead.empty()) return std::nullopt;
  std::string plain = absl::StrCat(negative ? "-" : "", lead);
  const std::array<Text, 6> separators = {
      decimal == '.' ? "," : ".", " ", "\u00A0", "\u202F", "'", "\u2019"};
  for (const Text separator : separators) {
    while (lead.size() <= 3 && lead[0] != '0' && absl::ConsumePrefix(&text, separator)) {
      const Text group = TakeDigits(text);
      if (group.size() != 3) return std::nullopt;
      absl::StrAppend(&plain, group);
    }
  }
  return ParseNumber(absl::StrCat(plain, text), decimal);
}

}  // namespace somkit
