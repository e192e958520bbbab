#include "core/base/random.h"

#include <algorithm>
#include <numeric>

namespace somkit {

std::vector<int64_t> Iota(int64_t count) {
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

std::vector<int64_t> Shuffled(int64_t count, Random& random) {
  std::vector<int64_t> order = Iota(count);
  for (int64_t i = count - 1; i > 0; --i) std::swap(order[i], order[Below(i + 1, random)]);
  return order;
}

std::vector<int64_t> Sample(int64_t count, int64_t most, uint64_t seed) {
  if (count <= most) return Iota(count);
  Random random(seed);
  std::vector<int64_t> sample(most);
  for (int64_t i = 0; i < most; ++i) {
    const int64_t begin = i * count / most;
    sample[i] = begin + Below((i + 1) * count / most - begin, random);
  }
  return sample;
}

std::vector<int64_t> SampleByWeight(int64_t count, std::span<const float> weights, int64_t most) {
  if (weights.empty()) return Sample(count, most);
  const int64_t draws = std::min(most, 64 * count);
  const double share =
      std::accumulate(weights.begin(), weights.end(), 0.0) / static_cast<double>(draws);
  std::vector<int64_t> sample;
  double passed = 0;
  for (int64_t row = 0; row < count; ++row) {
    passed += weights[row];
    while ((static_cast<double>(sample.size()) + 0.5) * share < passed) sample.push_back(row);
  }
  return sample;
}

}  // namespace somkit
