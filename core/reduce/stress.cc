#include "core/reduce/stress.h"

#include <array>
#include <numeric>

#include "core/reduce/kernels.h"

namespace somkit {

Matrix DistancesTo(const LiveCodebook& units, MatrixView rows) {
  std::vector<PresentValues> present(rows.rows);
  for (int64_t i = 0; i < rows.rows; ++i) present[i].Assign(rows[i]);
  Matrix distances(rows.rows, units.slots());
  units.Sums(present, distances.data());
  SquareRoot(distances.values());
  return distances;
}

Stress MeasureStress(MatrixView rows, MatrixView coordinates, const RunContext& run) {
  enum : uint8_t { kErrors, kSquares, kSammonErrors, kDistances, kSums };
  const LiveCodebook all(rows);
  const Matrix places = Transposed(coordinates);
  DoubleMatrix by_row(rows.rows, kSums, 0);
  run.ParallelBlocks(rows.rows, 32, [&](int64_t begin, int64_t end) {
    const Matrix distances = DistancesTo(all, rows.Slice(begin, end));
    std::vector<float> unused(coordinates.width);
    for (int64_t i = begin; i < end; ++i) {
      const std::span<const float> targets = distances[i - begin].first(rows.rows);
      by_row[i][kErrors] =
          StressGradient(coordinates[i], targets, places, /*sammon=*/false, unused);
      by_row[i][kSammonErrors] =
          StressGradient(coordinates[i], targets, places, /*sammon=*/true, unused);
      by_row[i][kSquares] =
          std::transform_reduce(targets.begin(), targets.end(), targets.begin(), 0.0);
      by_row[i][kDistances] = std::reduce(targets.begin(), targets.end(), 0.0);
    }
  });
  std::array<double, kSums> sums = {};
  for (int64_t i = 0; i < rows.rows; ++i)
    std::ranges::transform(sums, by_row[i], sums.begin(), std::plus());
  if (sums[kSquares] == 0) return {};
  return {std::sqrt(sums[kErrors] / sums[kSquares]), sums[kSammonErrors] / sums[kDistances]};
}

}  // namespace somkit
