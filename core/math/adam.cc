#include "core/math/adam.h"

#include <cmath>

#include "core/base/vectorize.h"

namespace somkit {
namespace {

constexpr float kMeanDecay = 0.9F;
constexpr float kSquareDecay = 0.99F;

SOMKIT_VECTORIZED void Update(float* __restrict parameters, const float* __restrict gradient,
                              float* __restrict mean, float* __restrict square, size_t count,
                              float rate) {
  for (size_t i = 0; i < count; ++i) {
    // The tiny terms keep both averages of a zero gradient out of the slow denormal range.
    mean[i] = kMeanDecay * mean[i] + (1 - kMeanDecay) * gradient[i] + 1e-25F;
    square[i] = kSquareDecay * square[i] + (1 - kSquareDecay) * gradient[i] * gradient[i] + 1e-18F;
    parameters[i] -= rate * mean[i] / std::sqrt(square[i]);
  }
}

}  // namespace

void Adam::Step(std::span<float> parameters, std::span<const float> gradient, double rate) {
  const auto steps = static_cast<double>(++steps_);
  const double unbiased =
      std::sqrt(1 - std::pow(kSquareDecay, steps)) / (1 - std::pow(kMeanDecay, steps));
  Update(parameters.data(), gradient.data(), mean_.data(), square_.data(), parameters.size(),
         static_cast<float>(rate * unbiased));
}

}  // namespace somkit
