// Decompositions of small matrices.
#pragma once

#include <vector>

#include "core/base/matrix.h"

namespace somkit {

struct Eigensystem {
  std::vector<double> values;  // Largest first.
  DoubleMatrix vectors;        // One per column.
};

Eigensystem SymmetricEigen(View<double> symmetric);

// Not finite if the matrix is singular.
DoubleMatrix Inverse(View<double> square);

// For a positive definite c, the upper triangular w with w w' = inverse(c), so that x w has unit
// covariance; and the logarithm of c's determinant.
struct Whitening {
  DoubleMatrix matrix;
  double log_determinant = 0;
};

Whitening Whiten(View<double> covariance);

}  // namespace somkit
