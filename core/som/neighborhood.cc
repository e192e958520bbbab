#include "core/som/neighborhood.h"

#include <cmath>

#include "core/base/vectorize.h"
#include "core/math/multiply.h"

namespace somkit {
namespace {

// So that a hexagonal distance of 1, which has rounding error, lies within radius 1.
constexpr double kEdgeTolerance = 1e-9;

// A Gaussian along one axis, as a Toeplitz matrix: element (i, j) is taps[i - j + side - 1].
class AxisKernel {
 public:
  // `shift` is that of the target line less that of the source line.
  AxisKernel(const Neighborhood& neighborhood, int axis, double shift)
      : side_(neighborhood.lattice.side(axis)), wraps_(neighborhood.lattice.toroid()) {
    // The product of one tap per axis must not underflow, which would be slow.
    const double least = std::pow(1e-280, 1.0 / neighborhood.lattice.axes());
    for (int offset = 1 - side_; offset < side_; ++offset) {
      const double tap = neighborhood.Weight({neighborhood.lattice.Length(axis, offset + shift)});
      taps_.push_back(tap < least ? 0 : tap);
      const int apart =
          wraps_ ? std::min(std::abs(offset), side_ - std::abs(offset)) : std::abs(offset);
      if (tap >= least) reach_ = std::max(reach_, apart);
    }
  }

  // to[i] += the sum over j = first, first + step, ... of tap(i - j) from[j], for rows of `width`.
  void Apply(const double* from, double* to, int64_t width, int first = 0, int step = 1) const {
    constexpr int kBand = 36;
    for (int begin = 0; begin < side_; begin += kBand) {
      const int end = std::min(side_, begin + kBand);
      const auto add = [&](int low, int high) {
        low = std::max(low, 0);
        low += (low + first) % step;
        const int64_t depth = CeilDiv(std::min(high, side_) - low, step);
        if (depth <= 0) return;
        Multiply(Product<double>{{&taps_[begin - low + side_ - 1], 1, -step},
                                 from + low * width,
                                 step * width,
                                 to + begin * width,
                                 width,
                                 end - begin,
                                 depth,
                                 width,
                                 /*accumulate=*/true});
      };
      if (wraps_ && end - begin + 2 * reach_ >= side_) {
        add(0, side_);
        continue;
      }
      add(begin - reach_, end + reach_);
      if (wraps_) add(begin - reach_ + side_, side_);
      if (wraps_) add(0, end + reach_ - side_);
    }
  }

 private:
  int side_;
  bool wraps_;
  int reach_ = 0;
  std::vector<double> taps_;
};

// A Gaussian is a product of one factor per axis, so the axes are smoothed in turn.
DoubleMatrix SmoothRectangular(const Neighborhood& neighborhood, DoubleMatrix values) {
  const Lattice& lattice = neighborhood.lattice;
  int64_t inner = values.width();
  for (int axis = 0; axis < lattice.axes(); inner *= lattice.side(axis++)) {
    const AxisKernel kernel(neighborhood, axis, 0);
    DoubleMatrix next(values.rows(), values.width(), 0);
    for (int64_t at = 0; at < std::ssize(values.values()); at += inner * lattice.side(axis)) {
      kernel.Apply(values.data() + at, next.data() + at, inner);
    }
    values = std::move(next);
  }
  return values;
}

// The same holds on a hexagonal lattice if even and odd source lines are taken apart.
DoubleMatrix SmoothHexagonal(const Neighborhood& neighborhood, const DoubleMatrix& values) {
  const Lattice& lattice = neighborhood.lattice;
  const int64_t line = lattice.side(0) * values.width();
  const AxisKernel across(neighborhood, 1, 0);
  DoubleMatrix result(values.rows(), values.width(), 0);
  for (const int parity : {0, 1}) {
    DoubleMatrix part(values.rows(), values.width(), 0);
    across.Apply(values.data(), part.data(), line, parity, 2);
    for (const int target : {0, 1}) {
      const AxisKernel along(neighborhood, 0, lattice.Shift(target) - lattice.Shift(parity));
      for (int64_t y = target; y < lattice.side(1); y += 2) {
        along.Apply(part.data() + y * line, result.data() + y * line, values.width());
      }
    }
  }
  return result;
}

// Half the width of the bubble around `target` on the line of `source`; negative if it misses.
double BubbleHalfWidth(const Neighborhood& neighborhood, const Lattice::Cell& target,
                       const Lattice::Cell& source) {
  const Lattice& lattice = neighborhood.lattice;
  const double radius = neighborhood.radius + kEdgeTolerance;
  double apart = 0;
  for (int axis = 1; axis < lattice.axes(); ++axis) {
    apart += lattice.Length(axis, target[axis] - source[axis]);
  }
  if (apart > radius) return -1;
  const double half =
      lattice.hexagonal() ? std::sqrt(radius * radius - apart * apart) : radius - apart;
  return std::min<double>(half, lattice.side(0));
}

// A bubble covers one stretch of each line, whose sum is the difference of two running sums.
DoubleMatrix SmoothBubble(const Neighborhood& neighborhood, const DoubleMatrix& values,
                          const RunContext& run) {
  const Lattice& lattice = neighborhood.lattice;
  const int side = lattice.side(0);
  DoubleMatrix running(lattice.lines() * (side + 1), values.width(), 0);
  for (int64_t unit = 0; unit < values.rows(); ++unit) {
    const int64_t at = unit + unit / side;
    std::ranges::transform(running[at], values[unit], running[at + 1].begin(), std::plus());
  }
  DoubleMatrix result(values.rows(), values.width(), 0);
  for (int64_t to = 0; to < lattice.lines() && run.Check().ok(); ++to) {
    const Lattice::Cell target = lattice.CellOf(to * side);
    for (int64_t from = 0; from < lattice.lines(); ++from) {
      const Lattice::Cell source = lattice.CellOf(from * side);
      const double half = BubbleHalfWidth(neighborhood, target, source);
      const double shift = lattice.Shift(target[1]) - lattice.Shift(source[1]);
      const int before = static_cast<int>(std::ceil(shift - half));
      const int after = static_cast<int>(std::floor(shift + half)) + 1;
      for (int x = 0; x < side && before < after; ++x) {
        const auto add = [&](int low, int high) {
          const double* first = running[from * (side + 1) + std::clamp(low, 0, side)].data();
          const double* last = running[from * (side + 1) + std::clamp(high, 0, side)].data();
          double* sum = result[to * side + x].data();
          for (int64_t f = 0; f < values.width(); ++f) sum[f] += last[f] - first[f];
        };
        if (lattice.toroid() && after - before >= side) {
          add(0, side);
          continue;
        }
        add(x + before, x + after);
        if (lattice.toroid() && x + before < 0) add(x + before + side, side);
        if (lattice.toroid() && x + after > side) add(0, x + after - side);
      }
    }
  }
  return result;
}

}  // namespace

double Neighborhood::Weight(const Lattice::Point& lengths) const {
  double squared = 0;
  double manhattan = 0;
  for (const double length : lengths) {
    squared += length * length;
    manhattan += length;
  }
  if (squared == 0) return 1;
  if (kind != v1::NEIGHBORHOOD_BUBBLE) return std::exp(-squared / (2 * radius * radius));
  return (lattice.hexagonal() ? std::sqrt(squared) : manhattan) <= radius + kEdgeTolerance ? 1 : 0;
}

void Smooth(const Neighborhood& neighborhood, const DoubleMatrix& values, DoubleMatrix& smoothed,
            const RunContext& run) {
  if (smoothed.rows() == 0) smoothed = DoubleMatrix(values.rows(), values.width());
  // Columns are independent, so each task takes a strip of them through every axis.
  const int64_t strip = std::clamp<int64_t>(RoundUp(values.width() / ThreadCount(), 8), 8, 32);
  run.ParallelBlocks(values.width(), strip, [&](int64_t begin, int64_t end) {
    DoubleMatrix part(values.rows(), end - begin);
    for (int64_t unit = 0; unit < values.rows(); ++unit) {
      std::copy_n(&values[unit][begin], part.width(), part[unit].data());
    }
    if (neighborhood.kind == v1::NEIGHBORHOOD_BUBBLE) {
      part = SmoothBubble(neighborhood, part, run);
    } else if (neighborhood.lattice.hexagonal()) {
      part = SmoothHexagonal(neighborhood, part);
    } else {
      part = SmoothRectangular(neighborhood, std::move(part));
    }
    for (int64_t unit = 0; unit < values.rows(); ++unit) {
      std::ranges::copy(part[unit], &smoothed[unit][begin]);
    }
  });
}

NeighborhoodTable::NeighborhoodTable(const Neighborhood& neighborhood)
    : lattice_(&neighborhood.lattice),
      weights_(lattice_->lines() * (lattice_->hexagonal() ? 2 : 1), 2 * lattice_->side(0) - 1) {
  // Units with less weight than this do not move at all, which lets whole tiles be skipped.
  constexpr double kLeast = 1e-6;
  const int side = lattice_->side(0);
  for (int64_t row = 0; row < weights_.rows(); ++row) {
    const Lattice::Cell apart = lattice_->CellOf(row % lattice_->lines() * side);
    const int winner_y = static_cast<int>(row / lattice_->lines());
    const double shift = lattice_->Shift(winner_y + apart[1]) - lattice_->Shift(winner_y);
    for (int x = 1 - side; x < side; ++x) {
      const double weight =
          neighborhood.Weight({lattice_->Length(0, x + shift), lattice_->Length(1, apart[1]),
                               lattice_->Length(2, apart[2]), lattice_->Length(3, apart[3])});
      weights_[row][x + side - 1] = weight < kLeast ? 0 : static_cast<float>(weight);
    }
  }
}

SOMKIT_VECTORIZED static void CopyLines(const float* __restrict table, int side, int lines,
                                        int center, float rate, float* __restrict rates) {
  for (int64_t y = 0; y < lines; ++y) {
    const float* line = table + std::abs(y - center) * (2 * side - 1);
    for (int x = 0; x < side; ++x) rates[y * side + x] = rate * line[x];
  }
}

void NeighborhoodTable::Rates(int64_t winner, float rate, float* rates) const {
  const Lattice& lattice = *lattice_;
  const Lattice::Cell center = lattice.CellOf(winner);
  const int64_t parity = lattice.hexagonal() ? center[1] % 2 : 0;
  for (int w = 0; w < lattice.side(3); ++w) {
    for (int z = 0; z < lattice.side(2); ++z) {
      const int64_t plane = std::abs(w - center[3]) * lattice.side(2) + std::abs(z - center[2]);
      const std::span<const float> first =
          weights_[parity * lattice.lines() + plane * lattice.side(1)];
      CopyLines(&first[lattice.side(0) - 1 - center[0]], lattice.side(0), lattice.side(1),
                center[1], rate, rates);
      rates += int64_t{lattice.side(0)} * lattice.side(1);
    }
  }
}

}  // namespace somkit
