// Row-major matrices. Counts and offsets are 64-bit; NaN is a gap.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>

#include "core/base/memory.h"

namespace somkit {

inline constexpr float kGap = std::numeric_limits<float>::quiet_NaN();
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

// A read-only view, which the viewed memory must outlive.
template <typename T>
struct View {
  const T* data = nullptr;
  int64_t rows = 0;
  int64_t width = 0;

  std::span<const T> operator[](int64_t row) const {
    return {data + row * width, data + (row + 1) * width};
  }
  std::span<const T> values() const { return {data, data + rows * width}; }
  View Slice(int64_t begin, int64_t end) const {
    return {data + begin * width, end - begin, width};
  }
};

template <typename T>
class Grid {
 public:
  Grid() = default;
  // Leaves the values uninitialised.
  Grid(int64_t rows, int64_t width) : rows_(rows), width_(width), values_(rows * width) {}
  Grid(int64_t rows, int64_t width, T fill)
      : rows_(rows), width_(width), values_(rows * width, fill) {}
  template <typename U>
  explicit Grid(View<U> other) : Grid(other.rows, other.width) {
    std::ranges::copy(other.values(), data());
  }

  int64_t rows() const { return rows_; }
  int64_t width() const { return width_; }
  T* data() { return values_.data(); }
  const T* data() const { return values_.data(); }
  std::span<T> values() { return values_; }
  std::span<const T> values() const { return values_; }
  std::span<T> operator[](int64_t row) { return values().subspan(row * width_, width_); }
  std::span<const T> operator[](int64_t row) const { return view()[row]; }
  View<T> view() const { return {data(), rows_, width_}; }
  operator View<T>() const { return view(); }  // NOLINT(google-explicit-constructor)
  bool operator==(const Grid&) const = default;

 private:
  int64_t rows_ = 0;
  int64_t width_ = 0;
  Buffer<T> values_;
};

using Matrix = Grid<float>;
using MatrixView = View<float>;
using DoubleMatrix = Grid<double>;

template <typename T, typename Indices>
Grid<T> SelectRows(View<T> source, const Indices& indices) {
  Grid<T> selected(std::ssize(indices), source.width);
  int64_t next = 0;
  for (const auto row : indices) std::ranges::copy(source[row], selected[next++].begin());
  return selected;
}

template <typename T, typename Indices>
Grid<T> SelectColumns(View<T> source, const Indices& indices) {
  Grid<T> selected(source.rows, std::ssize(indices));
  T* next = selected.data();
  for (int64_t row = 0; row < source.rows; ++row) {
    for (const auto column : indices) *next++ = source[row][column];
  }
  return selected;
}

template <typename T>
Grid<T> Transposed(View<T> source) {
  Grid<T> result(source.width, source.rows);
  for (int64_t i = 0; i < source.rows; ++i) {
    for (int64_t j = 0; j < source.width; ++j) result[j][i] = source[i][j];
  }
  return result;
}

}  // namespace somkit
