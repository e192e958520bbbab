// Cells as the values that a model sees: gaps marked, transform applied, not yet scaled.
#pragma once

#include <span>
#include <string>

#include "core/table/table.h"
#include "somkit/v1/stored_model.pb.h"

namespace somkit {

class ValueReader {
 public:
  // Uses the schema's gap markers and transform.
  explicit ValueReader(const v1::Schema& schema)
      : gaps_(schema.missing()), asinh_(schema.asinh()) {}

  // As TableView::ReadNumbers, with marked gaps as NaN and the transform applied.
  void Read(const TableView& table, int64_t begin, int64_t end, std::span<const int> columns,
            double* out) const;
  // One number with marked gaps as NaN, but not transformed.
  double Raw(const TableView& table, int64_t row, int column) const;
  // Undoes the transform.
  double Untransformed(double value) const;

  // The cell as a label or category: empty for a gap.
  std::string Category(const TableView& table, int64_t row, int column) const;
  // Whether the cell is neither a number nor a gap.
  bool IsWord(const TableView& table, int64_t row, int column) const;
  // A row's weight: a gap or a word is an error, as is a negative number.
  StatusOr<float> Weight(const TableView& table, int64_t row, int column) const;

 private:
  GapMarkers gaps_;
  double asinh_;
};

// Turns the marked cells into plain gaps: NaN, or an empty string.
void BlankGaps(const GapMarkers& gaps, v1::Table& chunk);

// The errors for a cell that should be a number.
Status NotANumber(const TableView& table, int64_t row, int column);
Status TooExtreme(const TableView& table, int64_t row, int column);

// Rows per call of Read, so that their values stay in cache.
inline int64_t RowsPerRead(int64_t width) { return std::max<int64_t>(16, 4096 / (width + 1)); }

}  // namespace somkit
