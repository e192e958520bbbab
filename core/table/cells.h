// What the text of a cell means.
#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace somkit {

using Text = absl::string_view;

// The whole of `text` as a number, with an optional sign and this decimal mark; or else NaN.
double NumberOrNan(Text text, char decimal);

inline std::optional<double> ParseNumber(Text text, char decimal = '.') {
  const double number = NumberOrNan(text, decimal);
  return std::isnan(number) ? std::nullopt : std::optional(number);
}

// The shortest text that reads back exactly; empty for NaN.
void AppendNumber(double value, std::string& out);
void AppendNumber(float value, std::string& out);
std::string FormatNumber(double value);

// Whether `text` is empty or a usual spelling of a gap, such as NA, in any letter case.
bool IsGap(Text text);
// The same among numbers, where "none" and a lone dash or dot cannot be categories either.
bool IsNumericGap(Text text);

// The values that the user declared to be gaps.
class GapMarkers {
 public:
  template <typename Texts>
  explicit GapMarkers(const Texts& markers) : words_(markers.begin(), markers.end()) {
    for (const std::string& word : words_) AddIfNumber(word);
  }

  bool Has(Text text) const;
  // As doubles and as the floats nearest to them.
  const std::vector<double>& numbers() const { return numbers_; }

 private:
  void AddIfNumber(const std::string& word);

  std::vector<std::string> words_;
  std::vector<double> numbers_;
};

// `text` in quotes, cut short and with control characters escaped, for a message.
std::string Quoted(Text text);

// The first few of `names`, quoted and joined, for a message.
std::string QuotedList(const std::vector<std::string>& names);

// Numbers in numeric order, then other text in byte order.
bool NaturalLess(const std::string& a, const std::string& b);

}  // namespace somkit
