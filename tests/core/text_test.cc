#include <rapidcheck.h>

#include <bit>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "core/formats/read.h"
#include "core/formats/splitter.h"
#include "tests/support.h"

namespace somkit {
namespace {

// Digits with or without a sign and a mark, of any length up to 27, and now and then a stray byte.
std::string AnyCell(char decimal, Random& random) {
  std::string cell = Below(2, random) == 0 ? "-" : "";
  for (int64_t left = 1 + Below(24, random); left > 0; --left)
    cell += static_cast<char>('0' + Below(10, random));
  const auto insert = [&](char c) { cell.insert(Below(std::ssize(cell) + 1, random), 1, c); };
  if (Below(2, random) == 0) {
    cell.insert(std::min<size_t>(cell.size(), 1 + Below(3, random)), 1, decimal);
  } else if (Below(2, random) == 0) {
    insert(decimal);
  }
  if (Below(8, random) == 0) insert(std::array{decimal, '-', '/', ':', 'x'}[Below(5, random)]);
  return cell;
}

// Within a unit of the last digit from halfway between two doubles.
std::string HardCell(char decimal, Random& random) {
  const double low = 1e3 * Uniform(random) * Uniform(random);
  const long double middle = (static_cast<long double>(low) + std::nextafter(low, 1e9)) / 2;
  return absl::StrReplaceAll(absl::StrFormat("%.19Lf", middle), {{".", std::string(1, decimal)}});
}

// What the C library makes of the cell, but for a closing comma, which is punctuation.
double Expected(std::string cell, char decimal) {
  if (cell.ends_with(',')) return std::nan("");
  std::ranges::replace(cell, decimal, '.');
  char* end = nullptr;
  const double number = std::strtod(cell.c_str(), &end);
  return *end == 0 && !absl::StrContains(cell, 'x') ? number : std::nan("");
}

TEST(Numbers, ReadAsTheCLibraryReadsThemOnEveryTarget) {
  OnEveryTarget([] {
    EXPECT_TRUE(rc::check([](uint64_t seed) {
      Random random(seed);
      const char decimal = seed % 2 == 0 ? '.' : ',';
      std::vector<double> expected;
      std::string text = "a;b\n";
      for (int row = 0; row < 500; ++row) {
        const std::string cell = row < 400 ? AnyCell(decimal, random) : HardCell(decimal, random);
        expected.push_back(Expected(cell, decimal));
        text += "1;" + cell + "\n";
      }
      v1::Table table;
      const auto keep = [&](v1::Table chunk) {
        table = std::move(chunk);
        return OkStatus();
      };
      RC_ASSERT(
          ReadInput(Input::Of("numbers.csv", text), {.delimiter = ';', .decimal = decimal}, keep)
              .ok());
      const auto same = [](double a, double b) {
        return std::isnan(a) ? std::isnan(b)
                             : std::bit_cast<uint64_t>(a) == std::bit_cast<uint64_t>(b);
      };
      RC_ASSERT(std::ranges::equal(table.columns(1).doubles(), expected, same));
    }));
  });
}

// Mostly records of `width` bare cells, with any line ends.
std::string AnyRecords(size_t width, Random& random) {
  const std::array<const char*, 9> odd = {"",    "",   " x ", "\"a,\nb\"", "\u00e9",
                                          "1,2", "\n", "\r",  "'=1"};
  std::string text;
  for (int row = 0; row < 200; ++row) {
    for (size_t j = 0; j < width; ++j) {
      absl::StrAppend(
          &text, j > 0 ? "," : "",
          Below(6, random) == 0 ? odd[Below(odd.size(), random)] : AnyCell('.', random));
    }
    text += std::array{"\n", "\n", "\r\n", "\r"}[Below(4, random)];
  }
  return text;
}

TEST(Splitter, GivesTheSameRecordsAndLinesTheQuickWayOnEveryTarget) {
  OnEveryTarget([] {
    EXPECT_TRUE(rc::check([](uint64_t seed) {
      Random random(seed);
      const size_t width = 1 + Below(4, random);
      const std::string text = AnyRecords(width, random);
      Splitter slow(text, ',');
      Splitter quick(text, ',');
      std::vector<Text> expected;
      std::vector<Text> cells;
      for (bool more = true; more;) {
        for (int64_t left = quick.NextUsual(width, cells); left > 0; --left) {
          const size_t start = expected.size();
          slow.Next(expected);
          RC_ASSERT(expected.size() == start + width);
          RC_ASSERT(std::ranges::count(std::span(expected).subspan(start), Text()) < width);
          RC_ASSERT(slow.line() == quick.line() + 1 - left);
        }
        more = slow.Next(expected);
        RC_ASSERT(quick.Next(cells) == more);
        RC_ASSERT(!more || quick.line() == slow.line());
        RC_ASSERT(cells == expected);
      }
    }));
  });
}

}  // namespace
}  // namespace somkit
