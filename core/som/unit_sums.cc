#include "core/som/unit_sums.h"

#include <cmath>
#include <mutex>

#include "core/base/vectorize.h"

namespace somkit {
namespace {

struct Change {
  int32_t row;
  int32_t from;
  int32_t to;
};

// Raises each peak to the greatest magnitude in its column. Returns whether there is a gap.
SOMKIT_VECTORIZED bool FindPeaks(MatrixView rows, float* __restrict peaks) {
  for (int64_t i = 0; i < rows.rows; ++i) {
    const float* __restrict row = rows[i].data();
    for (int64_t f = 0; f < rows.width; ++f) {
      peaks[f] = std::abs(row[f]) > peaks[f] ? std::abs(row[f]) : peaks[f];
    }
  }
  int gaps = 0;
  for (const float value : rows.values()) gaps |= static_cast<int>(std::isnan(value));
  return gaps != 0;
}

// The number whose last bit is the finest grid on which sums up to `bound` are exact.
double Rounder(double bound) { return std::ldexp(3.0, std::ilogb(std::max(bound, 1e-200)) + 1); }

// Rounding to even is symmetric, so a negative weight takes out just what the positive one put in.
[[gnu::always_inline]] inline void AddRow(const float* __restrict row, double weight, int64_t width,
                                          const double* __restrict rounders, bool gaps,
                                          double* __restrict total) {
  const double rounded_weight = (weight + rounders[width]) - rounders[width];
  if (!gaps) {
    for (int64_t f = 0; f < width; ++f)
      total[f] += (rounded_weight * row[f] + rounders[f]) - rounders[f];
    total[width] += rounded_weight;
    return;
  }
  for (int64_t f = 0; f < width; ++f) {
    const double term = (rounded_weight * row[f] + rounders[f]) - rounders[f];
    total[f] += std::isnan(term) ? 0 : term;
    total[width + f] += std::isnan(term) ? 0 : rounded_weight;
  }
}

// Applies the changes to the units [low, high).
SOMKIT_VECTORIZED void ApplyChanges(const Rows& rows, int64_t begin,
                                    std::span<const Change> changes, int32_t low, int32_t high,
                                    const double* rounders, DoubleMatrix& totals) {
  constexpr size_t kAhead = 8;
  const int64_t width = rows.width();
  const bool gaps = totals.width() == 2 * width;
  for (size_t i = 0; i < changes.size(); ++i) {
    const float* next =
        rows.values[begin + changes[std::min(i + kAhead, changes.size() - 1)].row].data();
    for (int64_t f = 0; f < std::min<int64_t>(width + 15, 96); f += 16)
      __builtin_prefetch(next + f);
    const auto [row, from, to] = changes[i];
    const float* values = rows.values[begin + row].data();
    const double weight = rows.Weight(begin + row);
    if (from >= low && from < high)
      AddRow(values, -weight, width, rounders, gaps, totals[from].data());
    if (to >= low && to < high) AddRow(values, weight, width, rounders, gaps, totals[to].data());
  }
}

SOMKIT_VECTORIZED void Divide(View<double> totals, int64_t width, float* __restrict codebook) {
  const bool gaps = totals.width == 2 * width;
  for (int64_t unit = 0; unit < totals.rows; ++unit, codebook += width) {
    const double* __restrict sums = totals[unit].data();
    if (gaps) {
      for (int64_t f = 0; f < width; ++f) {
        const double weight = sums[width + f];
        codebook[f] = weight > 0 ? static_cast<float>(sums[f] / weight) : codebook[f];
      }
    } else if (sums[width] > 0) {
      for (int64_t f = 0; f < width; ++f) codebook[f] = static_cast<float>(sums[f] / sums[width]);
    }
  }
}

}  // namespace

UnitSums::UnitSums(const Rows& rows, int64_t units, const RunContext& run) : rows_(rows) {
  std::mutex mutex;
  std::vector<float> peaks(rows.width());
  bool gaps = false;
  run.ParallelBlocks(rows.size(), CeilDiv(1 << 16, rows.width()), [&](int64_t begin, int64_t end) {
    std::vector<float> own(rows.width());
    const bool own_gaps = FindPeaks(rows.values.Slice(begin, end), own.data());
    const std::scoped_lock lock(mutex);
    std::ranges::transform(peaks, own, peaks.begin(),
                           [](float a, float b) { return std::max(a, b); });
    gaps |= own_gaps;
  });
  // Processes that share a map must share its grids too.
  std::vector<double> most(peaks.begin(), peaks.end());
  most.push_back(gaps ? 1 : 0);
  most.push_back(rows.weights.empty() ? 1 : std::ranges::max(rows.weights));
  auto count = static_cast<double>(rows.size());
  run.AllReduce(most, Reduction::kMax);
  run.AllReduce(std::span(&count, 1), Reduction::kSum);
  const double most_weight = most.back() * count;
  for (const double peak : std::span(most).first(rows.width()))
    rounders_.push_back(Rounder(most_weight * peak));
  rounders_.push_back(Rounder(most_weight));
  totals_ = DoubleMatrix(units, rows.width() + (most[rows.width()] > 0 ? rows.width() : 1), 0);
}

void UnitSums::Move(int64_t begin, std::span<const int32_t> from, std::span<const int32_t> to,
                    const RunContext& run) {
  // Each task owns a range of units, so that no thread needs sums of its own.
  const int64_t range = CeilDiv(totals_.rows(), ThreadCount());
  run.ParallelBlocks(totals_.rows(), range, [&](int64_t low, int64_t high) {
    const auto owned = [&](int32_t unit) {
      return static_cast<int>(static_cast<uint64_t>(unit - low) <
                              static_cast<uint64_t>(high - low));
    };
    Buffer<Change> changes(to.size() + 1);
    size_t count = 0;
    for (int32_t row = 0; row < std::ssize(to); ++row) {
      changes[count] = {row, from[row], to[row]};
      count += static_cast<int>(from[row] != to[row]) & (owned(from[row]) | owned(to[row]));
    }
    ApplyChanges(rows_, begin, std::span(changes).first(count), static_cast<int32_t>(low),
                 static_cast<int32_t>(high), rounders_.data(), totals_);
  });
}

void SetToMeans(const DoubleMatrix& totals, Matrix& codebook, const RunContext& run) {
  run.ParallelBlocks(
      codebook.rows(), CeilDiv(1 << 15, codebook.width()), [&](int64_t begin, int64_t end) {
        Divide(totals.view().Slice(begin, end), codebook.width(), codebook[begin].data());
      });
}

}  // namespace somkit
