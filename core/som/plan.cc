#include "core/som/plan.h"

#include <cmath>

#include "absl/strings/str_join.h"
#include "core/base/random.h"
#include "core/math/principal.h"
#include "core/table/encoder.h"

namespace somkit {
namespace {

constexpr int kBatchEpochs = 30;
constexpr int64_t kOnlineStepsPerUnit = 500;
constexpr double kFinalRadius = 0.6;
constexpr double kMostDefaultUnits = 2500;

Status CheckSchedule(const v1::Schedule& schedule, const char* name, double least, double most) {
  for (const auto& [set, value] : {std::pair(schedule.has_start(), schedule.start()),
                                   std::pair(schedule.has_end(), schedule.end())}) {
    if (set && !(value >= least && value <= most)) {
      return Invalid("the ", name, " must be from ", least, " to ", most, ", not ", value);
    }
  }
  if (schedule.has_start() && schedule.has_end() && schedule.start() < schedule.end()) {
    return Invalid("the ", name, " must not rise, as ", schedule.start(), ":", schedule.end(),
                   " does");
  }
  return OkStatus();
}

void FillSchedule(v1::Schedule& schedule, double start, double end) {
  if (!schedule.has_end())
    schedule.set_end(schedule.has_start() ? std::min(end, schedule.start()) : end);
  if (!schedule.has_start()) schedule.set_start(std::max(start, schedule.end()));
}

// Geometric, or linear if it ends at 0.
double Falling(const v1::Schedule& schedule, double done) {
  if (schedule.end() == 0) return schedule.start() * (1 - done);
  return done >= 1 ? schedule.end()
                   : schedule.start() * std::pow(schedule.end() / schedule.start(), done);
}

// About 5 sqrt(rows) units, with sides in the ratio of the two greatest deviations.
void ChooseSides(int64_t rows, const Principal& principal, v1::SomSpec& spec) {
  const double units = std::min(5 * std::sqrt(static_cast<double>(rows)), kMostDefaultUnits);
  const double first = std::sqrt(principal.variances[0]);
  const double second = std::sqrt(principal.variances[1]);
  const double ratio = first >= 2 * second ? 2 : first / second;
  auto height = static_cast<int>(std::lround(std::sqrt(units / ratio)));
  if (spec.toroid() && spec.lattice() != v1::LATTICE_KIND_RECT) height += height % 2;
  spec.add_map(static_cast<int>(std::min(std::round(units / height), kMostDefaultUnits / height)));
  spec.add_map(height);
}

// A grid from -1 to 1 deviations along the principal axes, the longest side along the first.
Matrix PrincipalStart(const Lattice& lattice, const Principal& principal) {
  std::vector<int64_t> axes = Iota(lattice.axes());
  std::ranges::stable_sort(axes, std::greater(), [&](int axis) { return lattice.side(axis); });
  Lattice::Point middle = {};
  Lattice::Point half = {};
  for (int64_t unit = 0; unit < lattice.units(); ++unit) {
    for (const int64_t axis : axes) {
      middle[axis] += lattice.Position(unit)[axis] / static_cast<double>(lattice.units());
      half[axis] = std::max(half[axis], lattice.Position(unit)[axis] / 2);
    }
  }
  Matrix start(lattice.units(), std::ssize(principal.mean));
  for (int64_t unit = 0; unit < lattice.units(); ++unit) {
    std::vector<double> vector = principal.mean;
    for (size_t j = 0; j < axes.size() && half[axes[j]] > 0; ++j) {
      const double along = (lattice.Position(unit)[axes[j]] - middle[axes[j]]) / half[axes[j]] *
                           std::sqrt(principal.variances[j]);
      for (int64_t f = 0; f < start.width(); ++f) vector[f] += along * principal.axes[f][j];
    }
    std::ranges::copy(vector, start[unit].begin());
  }
  return start;
}

Matrix SampleStart(const Rows& rows, int64_t units, uint64_t seed,
                   const std::vector<double>& mean) {
  Random random(seed);
  std::vector<int64_t> pool = rows.weights.empty()
                                  ? Sample(rows.size(), 16 * units, seed)
                                  : SampleByWeight(rows.size(), rows.weights, 16 * units);
  const std::vector<int64_t> order = Shuffled(std::ssize(pool), random);
  Matrix start(units, rows.width());
  for (int64_t unit = 0; unit < units; ++unit) {
    std::ranges::transform(
        rows.values[pool[order[unit % order.size()]]], mean, start[unit].begin(),
        [](double value, double fill) { return std::isnan(value) ? fill : value; });
  }
  return start;
}

Matrix RandomStart(MatrixView sample, int64_t units, uint64_t seed,
                   const std::vector<double>& mean) {
  std::vector<double> low = mean;
  std::vector<double> high = mean;
  for (int64_t i = 0; i < std::ssize(sample.values()); ++i) {
    const int64_t f = i % sample.width;
    low[f] = std::fmin(low[f], sample.data[i]);
    high[f] = std::fmax(high[f], sample.data[i]);
  }
  Random random(seed);
  Matrix start(units, sample.width);
  for (int64_t i = 0; i < std::ssize(start.values()); ++i) {
    const int64_t f = i % sample.width;
    start.data()[i] = static_cast<float>(low[f] + (high[f] - low[f]) * Uniform(random));
  }
  return start;
}

void FillDefaults(const Lattice& lattice, v1::SomSpec& spec) {
  spec.set_lattice(lattice.hexagonal() ? v1::LATTICE_KIND_HEX : v1::LATTICE_KIND_RECT);
  if (spec.mode() == v1::MODE_UNSPECIFIED) spec.set_mode(v1::MODE_BATCH);
  if (spec.distance() == v1::DISTANCE_UNSPECIFIED) spec.set_distance(v1::DISTANCE_EUCLIDEAN);
  if (spec.neighborhood() == v1::NEIGHBORHOOD_UNSPECIFIED)
    spec.set_neighborhood(v1::NEIGHBORHOOD_GAUSSIAN);
  FillSchedule(*spec.mutable_radius(), lattice.longest_side() / 4.0, kFinalRadius);
  if (spec.mode() == v1::MODE_ONLINE) FillSchedule(*spec.mutable_rate(), 0.3, 0.01);
}

}  // namespace

double MapPlan::Radius(double done) const { return Falling(spec.radius(), done); }
double MapPlan::Rate(double done) const { return Falling(spec.rate(), done); }

Status CheckSomSpec(const v1::SomSpec& spec, const Limits& limits) {
  if (!spec.map().empty()) RETURN_IF_ERROR(Lattice::Check(spec, limits.units));
  RETURN_IF_ERROR(CheckSchedule(spec.radius(), "radius", 0, 1e6));
  RETURN_IF_ERROR(CheckSchedule(spec.rate(), "rate", 0, 1));
  if (spec.has_rate() && spec.mode() != v1::MODE_ONLINE) {
    return Invalid("batch training has no learning rate; add --mode online");
  }
  if (spec.clusters() < 0) return Invalid("the number of clusters must be 1 or more, or automatic");
  return OkStatus();
}

StatusOr<MapPlan> PlanMap(const Rows& rows, v1::SomSpec spec, std::optional<int> epochs,
                          uint64_t seed, Matrix given, const RunContext& run) {
  const bool fresh = given.rows() == 0;
  if (!fresh && spec.map().empty()) return Invalid("a given codebook needs its shape: add --map");
  if (fresh && spec.init() == v1::INIT_UNSPECIFIED) spec.set_init(v1::INIT_PCA);
  const int64_t most_rows = std::clamp<int64_t>((int64_t{1} << 21) / rows.width(), 64, 20'000);
  Matrix sample;
  Principal principal;
  if (fresh) {
    sample = SelectRows(rows.values, SampleByWeight(rows.size(), rows.weights, most_rows));
    principal =
        FindPrincipalAxes(sample, {.count = std::max(2, spec.map_size()), .passes = 6}, run);
  }
  if (spec.map().empty()) ChooseSides(rows.size(), principal, spec);
  RETURN_IF_ERROR(Lattice::Check(spec, run.limits.units));
  const Lattice lattice(spec);
  const int64_t units = lattice.units();
  const std::string shape = absl::StrJoin(spec.map(), "x");
  if (!fresh && given.rows() != units) {
    return Invalid("the given codebook has ", given.rows(), " rows, but a ", shape, " map has ",
                   units, " units");
  }
  // The codebook and its search layouts, and two tables of sums in double that gaps make wider.
  RETURN_IF_ERROR(
      run.Fits(static_cast<double>(units) * (48.0 * static_cast<double>(rows.width()) + 1024),
               Cat("a ", shape, " map of ", rows.width(), " features")));
  FillDefaults(lattice, spec);

  MapPlan plan{.spec = spec, .seed = seed, .start = std::move(given)};
  const auto online_epochs = static_cast<int>(CeilDiv(kOnlineStepsPerUnit * units, rows.size()));
  plan.epochs = epochs.value_or(spec.mode() == v1::MODE_ONLINE ? online_epochs : kBatchEpochs);
  if (fresh) {
    plan.start = spec.init() == v1::INIT_SAMPLE   ? SampleStart(rows, units, seed, principal.mean)
                 : spec.init() == v1::INIT_RANDOM ? RandomStart(sample, units, seed, principal.mean)
                                                  : PrincipalStart(lattice, principal);
  }
  for (int64_t unit = 0; unit < units && spec.distance() == v1::DISTANCE_COSINE; ++unit) {
    if (!Normalize(plan.start[unit])) plan.start[unit][0] = 1;
  }
  RETURN_IF_ERROR(run.Check());
  return plan;
}

}  // namespace somkit
