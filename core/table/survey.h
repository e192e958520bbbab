// What a dataset's columns hold, from one pass over it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/run.h"
#include "core/table/rows.h"
#include "core/table/values.h"

namespace somkit {

// Weighted moments of each of several columns, side by side so that loops over them vectorise.
struct Moments {
  explicit Moments(size_t columns);
  // `values` has one row per weight.
  void Add(const double* values, std::span<const float> weights);
  void Merge(const Moments& other);

  std::vector<double> weight, mean, squares, min, max;  // `squares` are about the mean.
};

Moments MomentsOf(const Rows& rows);

struct ColumnTally {
  int64_t numbers = 0;
  int64_t words = 0;
  Status first_word;  // The error to give if the column turns out to be numeric.
  // Set while every value so far has been its row's index plus this.
  std::optional<double> counts_from;
  bool nearly_number = false;  // The first word is like (1.5) or $2, so the others may be too.
};

struct Survey {
  Moments moments;
  std::vector<ColumnTally> tallies;

  bool IsNumeric(size_t i) const {
    return tallies[i].numbers > 0 &&
           (tallies[i].numbers >= tallies[i].words || tallies[i].nearly_number);
  }
};

// Surveys `columns`. `weight` is the column of row weights, or -1.
StatusOr<Survey> SurveyColumns(const TableSource& source, std::span<const int> columns, int weight,
                               const ValueReader& reader, const RunContext& run);

// Fails, naming the cell, if surveyed column `i` holds an infinity, or a value so far from the
// others that float rows could not tell those apart once they are scaled.
Status CheckRange(const TableSource& source, const Survey& survey, size_t i, int column,
                  bool scaled, const ValueReader& reader);

// The categories of a text column with their row counts, in natural order.
StatusOr<std::vector<std::pair<std::string, int64_t>>> CountCategories(const TableSource& source,
                                                                       int column,
                                                                       const ValueReader& reader,
                                                                       const RunContext& run);

}  // namespace somkit
