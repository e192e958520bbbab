#include "core/math/principal.h"

#include <cmath>
#include <numeric>

#include "core/base/random.h"
#include "core/base/vectorize.h"
#include "core/math/decompose.h"
#include "core/math/multiply.h"

namespace somkit {
namespace {

// Extra axes that subspace iteration carries, so that the wanted ones converge quickly.
constexpr int kSpareAxes = 8;
// Up to this width, a full decomposition costs less than iteration.
constexpr int64_t kExactWidth = 128;
// Variances under this share of the largest are rounding noise.
constexpr double kRankTolerance = 1e-13;

// Sums `add(begin, end, total)` over a fixed partition, so that threads change no bit.
DoubleMatrix SumOverRows(MatrixView rows, int64_t height, int64_t width, const RunContext& run,
                         absl::FunctionRef<void(int64_t, int64_t, DoubleMatrix&)> add) {
  const int64_t affordable = std::max<int64_t>(2, (int64_t{1} << 21) / (height * width));
  const int64_t parts = std::clamp<int64_t>(rows.rows / 256, 1, std::min<int64_t>(affordable, 16));
  const int64_t block = std::clamp<int64_t>((int64_t{1} << 17) / rows.width, 12, 240);
  std::vector<DoubleMatrix> totals(parts, DoubleMatrix(height, width, 0));
  run.ParallelFor(parts, [&](int64_t part) {
    const int64_t end = (part + 1) * rows.rows / parts;
    for (int64_t row = part * rows.rows / parts; row < end && run.Check().ok(); row += block) {
      add(row, std::min(end, row + block), totals[part]);
    }
  });
  for (int64_t part = 1; part < parts; ++part) {
    std::ranges::transform(totals[0].values(), totals[part].values(), totals[0].data(),
                           std::plus());
  }
  return std::move(totals[0]);
}

template <typename T>
SOMKIT_VECTORIZED void CenterRow(std::span<const float> row, const double* __restrict mean,
                                 double factor, T* __restrict out) {
  for (size_t f = 0; f < row.size(); ++f)
    out[f] = static_cast<T>(std::isnan(row[f]) ? 0 : (row[f] - mean[f]) * factor);
}

template <typename T>
SOMKIT_VECTORIZED void AddTo(std::span<const T> values, double* __restrict sums) {
  for (size_t f = 0; f < values.size(); ++f) sums[f] += values[f];
}

SOMKIT_VECTORIZED void AddPresent(std::span<const float> row, double weight,
                                  double* __restrict sums, double* __restrict weights) {
  for (size_t f = 0; f < row.size(); ++f) {
    const double value = row[f];
    sums[f] += std::isnan(value) ? 0 : weight * value;
    weights[f] += std::isnan(value) ? 0 : weight;
  }
}

// The matrix X whose X'X is wanted: the rows less their mean, times the roots of their weights.
struct Deviations {
  MatrixView rows;
  std::span<const float> weights;
  std::span<const double> mean;

  template <typename T = double>
  Grid<T> Block(int64_t begin, int64_t end) const {
    Grid<T> block(end - begin, rows.width);
    for (int64_t i = begin; i < end; ++i) {
      CenterRow(rows[i], mean.data(), weights.empty() ? 1 : std::sqrt(double{weights[i]}),
                block[i - begin].data());
    }
    return block;
  }
};

// X'X, from short runs of rows that are multiplied in T. Only the upper triangle is multiplied out.
template <typename T>
DoubleMatrix Scatter(const Deviations& deviations, const RunContext& run) {
  const MatrixView rows = deviations.rows;
  constexpr int64_t kBand = 48;
  const int64_t width = rows.width;
  DoubleMatrix scatter =
      SumOverRows(rows, width, width, run, [&](int64_t begin, int64_t end, auto& total) {
        const Grid<T> x = deviations.Block<T>(begin, end);
        for (int64_t f = 0; f < width; f += kBand) {
          Grid<T> band(std::min(kBand, width - f), width - f);
          Multiply(Product<T>{{x.data() + f, 1, width},
                              x.data() + f,
                              width,
                              band.data(),
                              band.width(),
                              band.rows(),
                              x.rows(),
                              band.width()});
          for (int64_t i = 0; i < band.rows(); ++i) AddTo<T>(band[i], &total[f + i][f]);
        }
      });
  for (int64_t i = 0; i < width; ++i) {
    for (int64_t j = 0; j < i; ++j) scatter[i][j] = scatter[j][i];
  }
  return scatter;
}

Eigensystem EigenOfProduct(const DoubleMatrix& a, const DoubleMatrix& b) {
  DoubleMatrix product(a.width(), b.width());
  MultiplyTransposed<double>(a, b, product.data());
  return SymmetricEigen(product);
}

// An orthonormal basis of the columns' span, padded with zero columns. Each round squares the
// error that is left.
DoubleMatrix Orthonormalized(DoubleMatrix basis, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    Eigensystem gram = EigenOfProduct(basis, basis);
    for (int64_t j = 0; j < basis.width(); ++j) {
      const bool real = gram.values[j] > 1e-15 * gram.values[0] && gram.values[j] > 1e-300;
      const double scale = real ? 1 / std::sqrt(gram.values[j]) : 0;
      for (int64_t i = 0; i < basis.width(); ++i) gram.vectors[i][j] *= scale;
    }
    basis = Times<double>(basis, gram.vectors);
  }
  return basis;
}

// The leading eigenvectors of the matrix that `apply` multiplies by, from a random subspace.
Eigensystem Iterate(absl::FunctionRef<DoubleMatrix(const DoubleMatrix&)> apply, int64_t width,
                    const PrincipalOptions& options, const RunContext& run) {
  DoubleMatrix image(width, std::min(width, RoundUp(options.count + kSpareAxes, 8)));
  Random random(1);
  for (double& value : image.values()) value = Uniform(random) - 0.5;
  image = apply(image);
  double previous = 0;
  for (int pass = 2;; ++pass) {
    const DoubleMatrix basis = Orthonormalized(std::move(image), 2);
    image = apply(basis);
    Eigensystem small = EigenOfProduct(basis, image);
    const double captured = std::reduce(small.values.data(), small.values.data() + options.count);
    if (pass >= options.passes || captured - previous <= 1e-10 * captured || !run.Check().ok()) {
      return {std::move(small.values), Times<double>(basis, small.vectors)};
    }
    previous = captured;
  }
}

// Leading eigenvalues and vectors of X'X, and the sum of all its eigenvalues.
struct Spectrum {
  Eigensystem leading;
  double trace = 0;
};

Spectrum SpectrumOf(const DoubleMatrix& scatter, const PrincipalOptions& options,
                    const RunContext& run) {
  const int64_t width = scatter.width();
  double trace = 0;
  for (int64_t f = 0; f < width; ++f) trace += scatter[f][f];
  if (width <= kExactWidth) return {SymmetricEigen(scatter), trace};
  const auto apply = [&](const DoubleMatrix& basis) {
    DoubleMatrix image(width, basis.width(), 0);
    run.ParallelBlocks(width, 96, [&](int64_t begin, int64_t end) {
      Multiply(scatter.view().Slice(begin, end), basis.view(), image[begin].data());
    });
    return image;
  };
  return {std::isfinite(trace) ? Iterate(apply, width, options, run) : Eigensystem(), trace};
}

// Products in float are twice as fast. They serve unless they overflow or underflow, or a wanted
// axis is so weak that their rounding, some 1e-8 of the trace, would show in it.
bool FloatsServed(const Spectrum& spectrum, int count) {
  return spectrum.trace > 1e-15 && spectrum.trace < 1e35 &&
         spectrum.leading.values[count - 1] > 1e-4 * spectrum.trace;
}

Spectrum LeadingSpectrum(const Deviations& deviations, const PrincipalOptions& options,
                         const RunContext& run) {
  const MatrixView rows = deviations.rows;
  const int64_t width = rows.width;
  // Forming X'X once pays when it costs less than the passes over X that it saves.
  const int64_t saved = int64_t{4} * std::min(options.passes, 20) * (options.count + kSpareAxes);
  if (width <= std::max(kExactWidth, std::min({saved, rows.rows, int64_t{4096}}))) {
    if (width > kExactWidth) {
      Spectrum quick = SpectrumOf(Scatter<float>(deviations, run), options, run);
      if (FloatsServed(quick, options.count)) return quick;
    }
    return SpectrumOf(Scatter<double>(deviations, run), options, run);
  }
  const DoubleMatrix squares =
      SumOverRows(rows, 1, 1, run, [&](int64_t begin, int64_t end, auto& total) {
        const DoubleMatrix x = deviations.Block(begin, end);
        total[0][0] += std::transform_reduce(x.values().begin(), x.values().end(), x.data(), 0.0);
      });
  const auto apply = [&](const DoubleMatrix& basis) {
    return SumOverRows(
        rows, width, basis.width(), run, [&](int64_t begin, int64_t end, auto& total) {
          const DoubleMatrix x = deviations.Block(begin, end);
          MultiplyTransposed<double>(x, Times<double>(x, basis), total.data(), /*accumulate=*/true);
        });
  };
  return {Iterate(apply, width, options, run), squares[0][0]};
}

}  // namespace

std::vector<double> ColumnMeans(MatrixView rows, const RunContext& run,
                                std::span<const float> weights) {
  const DoubleMatrix sums =
      SumOverRows(rows, 2, rows.width, run, [&](int64_t begin, int64_t end, auto& total) {
        for (int64_t i = begin; i < end; ++i) {
          AddPresent(rows[i], weights.empty() ? 1 : weights[i], total[0].data(), total[1].data());
        }
      });
  std::vector<double> means(rows.width);
  for (int64_t f = 0; f < rows.width; ++f) means[f] = sums[1][f] > 0 ? sums[0][f] / sums[1][f] : 0;
  return means;
}

Principal FindPrincipalAxes(MatrixView rows, const PrincipalOptions& options,
                            const RunContext& run) {
  if (rows.rows > options.most_rows && options.weights.empty()) {
    return FindPrincipalAxes(SelectRows(rows, Sample(rows.rows, options.most_rows)), options, run);
  }
  Principal result{.mean = ColumnMeans(rows, run, options.weights),
                   .axes = DoubleMatrix(rows.width, options.count, 0),
                   .variances = std::vector<double>(options.count)};
  const Deviations deviations{rows, options.weights, result.mean};
  const double count =
      std::accumulate(options.weights.begin(), options.weights.end(),
                      options.weights.empty() ? static_cast<double>(rows.rows) : 0);
  const auto [eigen, trace] = LeadingSpectrum(deviations, options, run);
  result.total_variance = trace / count;
  for (int64_t j = 0; j < std::min<int64_t>(options.count, rows.width); ++j) {
    if (!(eigen.values[j] > kRankTolerance * eigen.values[0])) break;
    result.variances[j] = eigen.values[j] / count;
    double largest = 0;
    for (int64_t f = 0; f < rows.width; ++f) {
      if (std::abs(eigen.vectors[f][j]) > std::abs(largest) + 1e-9) largest = eigen.vectors[f][j];
    }
    for (int64_t f = 0; f < rows.width; ++f) {
      result.axes[f][j] = largest < 0 ? -eigen.vectors[f][j] : eigen.vectors[f][j];
    }
  }
  return result;
}

}  // namespace somkit
