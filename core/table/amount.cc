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

bool MayBeNegative(Text cell) {
  const Amount amount = Amount::Of(cell);
  return amount.negative && amount.unit.empty() && !absl::StartsWith(cell, "-") &&
         amount.digits.find_first_not_of("0123456789.,") == Text::npos &&
         amount.digits.find_first_of(".,") != Text::npos;
}

}  // namespace somkit
