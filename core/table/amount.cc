#include "core/table/amount.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"

namespace somkit {
namespace {

bool TakeFromEitherEnd(Text& text, Text part) {
  return absl::ConsumePrefix(&text, part) || absl::ConsumeSuffix(&text, part);
}

bool TakeSpace(Text& text) {
  return TakeFromEitherEnd(text, " ") || TakeFromEitherEnd(text, "\u00A0") ||
         TakeFromEitherEnd(text, "\u202F");
}

bool TakeMinus(Text& text) {
  if (absl::StartsWith(text, "(") && absl::ConsumeSuffix(&text, ")"))
    return absl::ConsumePrefix(&text, "(");
  return TakeFromEitherEnd(text, "-") || absl::ConsumePrefix(&text, "\u2212");
}

Text TakeUnit(Text& text) {
  for (const Text unit : {"$", "\u20AC", "\u00A3", "\u00A5", "\u20B9", "%"}) {
    if (TakeFromEitherEnd(text, unit)) return unit;
  }
  return {};
}

}  // namespace

Amount Amount::Of(Text cell) {
  const auto may_be_unit = [](char c) { return c == '$' || c == '%' || !absl::ascii_isascii(c); };
  if (std::ranges::none_of(cell, may_be_unit) && !absl::EndsWith(cell, ")") &&
      !absl::EndsWith(cell, "-"))
    return {.digits = cell};
  Amount amount;
  // The minus may stand outside the unit or inside it.
  for (int layer = 0; layer < 2; ++layer) {
    amount.negative = amount.negative || TakeMinus(cell);
    if (amount.unit.empty()) amount.unit = TakeUnit(cell);
    while (TakeSpace(cell)) {
    }
  }
  // An accounting format shows zero as a dash.
  amount.digits = amount.negative && cell.empty() ? "0" : cell;
  return amount;
}

bool IsNearlyNumber(Text cell) {
  const Amount amount = Amount::Of(cell);
  const Text digits = absl::StripPrefix(amount.digits, "-");
  const size_t mark = digits.find_last_of(".,");
  const bool code = mark == Text::npos ? amount.negative && amount.unit.empty()
                                       : digits.find(digits[mark]) < mark;
  return !code && !digits.empty() && absl::ascii_isdigit(digits.back()) &&
         digits.find_first_not_of("0123456789.,") == Text::npos;
}

}  // namespace somkit
