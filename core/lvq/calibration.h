// From a margin to the chance that the winner's class is right.
#pragma once

#include <cmath>
#include <span>
#include <vector>

namespace somkit {

struct Trial {
  float margin;
  bool right;
};

// A rising logistic curve fitted to the trials, tabulated at evenly spaced margins from 0 to 1.
std::vector<float> Calibrate(std::span<const Trial> trials);

// Reads the table. Without one, as in an imported codebook, it rises linearly from 1/2 to 1.
float Confidence(std::span<const float> table, float margin);

inline double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

}  // namespace somkit
