#include "core/math/decompose.h"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/LU>

namespace somkit {
namespace {

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::MatrixXd ToEigen(View<double> matrix) {
  return Eigen::Map<const RowMajor>(matrix.data, matrix.rows, matrix.width);
}

DoubleMatrix FromEigen(const Eigen::MatrixXd& matrix) {
  DoubleMatrix result(matrix.rows(), matrix.cols());
  Eigen::Map<RowMajor>(result.data(), result.rows(), result.width()) = matrix;
  return result;
}

}  // namespace

Eigensystem SymmetricEigen(View<double> symmetric) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(ToEigen(symmetric));
  const Eigen::VectorXd values = solver.eigenvalues().reverse();
  return {{values.begin(), values.end()}, FromEigen(solver.eigenvectors().rowwise().reverse())};
}

DoubleMatrix Inverse(View<double> square) { return FromEigen(ToEigen(square).inverse()); }

Whitening Whiten(View<double> covariance) {
  const Eigen::LLT<Eigen::MatrixXd> factor(ToEigen(covariance));
  Eigen::MatrixXd inverse = Eigen::MatrixXd::Identity(covariance.rows, covariance.rows);
  factor.matrixU().solveInPlace(inverse);
  return {FromEigen(inverse), 2 * factor.matrixLLT().diagonal().array().log().sum()};
}

}  // namespace somkit
