#include "core/lvq/calibration.h"

#include <algorithm>
#include <array>

namespace somkit {

std::vector<float> Calibrate(std::span<const Trial> trials) {
  constexpr int kPoints = 201;
  constexpr double kStep = 1.0 / (kPoints - 1);
  std::array<double, kPoints> count = {};
  std::array<double, kPoints> right = {};
  for (const Trial& trial : trials) {
    const auto point = std::lround(trial.margin / kStep);
    count[point] += 1;
    right[point] += trial.right ? 1 : 0;
  }
  // Imagined ties, half of them right, and a prior on the slope keep the fit finite when no
  // training row is wrong.
  count[0] += 4;
  right[0] += 2;
  constexpr double kSlopePrior = 0.004;

  // Newton's method for the offset and slope.
  double offset = 0;
  double slope = 0;
  for (int round = 0; round < 40; ++round) {
    std::array<double, 2> gradient = {0, -kSlopePrior * slope};
    std::array<double, 3> curvature = {1e-6, 0, kSlopePrior};
    for (int point = 0; point < kPoints; ++point) {
      const double margin = point * kStep;
      const double chance = Sigmoid(offset + slope * margin);
      const double miss = right[point] - count[point] * chance;
      const double spread = count[point] * chance * (1 - chance);
      gradient = {gradient[0] + miss, gradient[1] + miss * margin};
      curvature = {curvature[0] + spread, curvature[1] + spread * margin,
                   curvature[2] + spread * margin * margin};
    }
    const double determinant = curvature[0] * curvature[2] - curvature[1] * curvature[1];
    offset += (curvature[2] * gradient[0] - curvature[1] * gradient[1]) / determinant;
    slope += (curvature[0] * gradient[1] - curvature[1] * gradient[0]) / determinant;
  }
  std::vector<float> table(kPoints);
  for (int point = 0; point < kPoints; ++point) {
    table[point] = static_cast<float>(Sigmoid(offset + std::max(slope, 0.0) * point * kStep));
  }
  return table;
}

float Confidence(std::span<const float> table, float margin) {
  if (table.size() < 2) return (1 + margin) / 2;
  const float place = margin * static_cast<float>(table.size() - 1);
  const size_t below = std::min(static_cast<size_t>(place), table.size() - 2);
  return std::lerp(table[below], table[below + 1], place - static_cast<float>(below));
}

}  // namespace somkit
