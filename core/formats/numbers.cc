#include "core/formats/numbers.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/table/amount.h"

namespace somkit {
namespace {

Text TakeDigits(Text& text) {
  const Text digits =
      text.substr(0, std::ranges::find_if_not(text, absl::ascii_isdigit) - text.begin());
  text.remove_prefix(digits.size());
  return digits;
}

}  // namespace

double ParseGrouped(Text text, char decimal) {
  const bool negative = absl::ConsumePrefix(&text, "-") || absl::ConsumePrefix(&text, "\u2212");
  if (!negative) absl::ConsumePrefix(&text, "+");
  const Text lead = TakeDigits(text);
  if (lead.empty()) return std::nan("");
  std::string plain = absl::StrCat(negative ? "-" : "", lead);
  const std::array<Text, 6> separators = {
      decimal == '.' ? "," : ".", " ", "\u00A0", "\u202F", "'", "\u2019"};
  for (const Text separator : separators) {
    while (lead.size() <= 3 && lead[0] != '0' && absl::ConsumePrefix(&text, separator)) {
      const Text group = TakeDigits(text);
      if (group.size() != 3) return std::nan("");
      absl::StrAppend(&plain, group);
    }
  }
  return NumberOrNan(absl::StrCat(plain, text), decimal);
}

double ParseAmount(Text text, Text unit, char decimal) {
  const Amount amount = Amount::Of(text);
  if (amount.unit != unit) return std::nan("");
  return ParseWritten(
      absl::StrCat(amount.negative ? "-" : "", amount.digits, unit == "%" ? "e-2" : ""), decimal);
}

}  // namespace somkit
