#include <numeric>

#include "core/base/random.h"
#include "core/math/principal.h"
#include "core/relevance/studies.h"
#include "core/relevance/wsom.h"
#include "core/som/neighborhood.h"
#include "core/table/table.h"

namespace somkit {
namespace {

constexpr int kAnnealingSteps = 1000;
constexpr int64_t kAnnealingRows = 2000;

// The sum over rows and units of h(winner, unit) |p x - unit|^2.
double Cost(MatrixView rows, std::span<const float> p, const LiveCodebook& codebook,
            const NeighborhoodTable& table) {
  std::vector<float> weighted(rows.width);
  PresentValues row;
  Buffer<float> sums(codebook.slots());
  std::vector<float> weights(codebook.units());
  double cost = 0;
  for (int64_t i = 0; i < rows.rows; ++i) {
    std::ranges::transform(rows[i], p, weighted.begin(), std::multiplies());
    row.Assign(weighted);
    codebook.Sums(std::span(&row, 1), sums.data());
    table.Rates(ArgMin(sums), 1, weights.data());
    cost += std::transform_reduce(weights.begin(), weights.end(), sums.begin(), 0.0F);
  }
  return cost;
}

// Simulated annealing from temperature 10, cooling by 0.99 a step. A step moves one unit, or
// the weights p. Returns the codebook divided by p.
StatusOr<Matrix> Anneal(const MapPlan& plan, bool weighted, const Fit& fit) {
  const Matrix rows = SelectRows(fit.rows.values,
                                 SampleByWeight(fit.rows.size(), fit.rows.weights, kAnnealingRows));
  const std::vector<double> variances = Variances({rows});
  const Lattice lattice(plan.spec);
  const NeighborhoodTable table({lattice, plan.spec.neighborhood(), plan.Radius(1)});
  Random random(plan.seed);
  std::normal_distribution<double> normal;
  // The units, then p.
  Matrix state(lattice.units() + 1, rows.width(), 1);
  std::ranges::copy(plan.start.values(), state.data());
  const std::span<float> p = state[lattice.units()];
  if (weighted) std::ranges::generate(p, [&] { return Uniform(random); });
  const auto cost = [&] {
    return Cost(rows, p, LiveCodebook(state.view().Slice(0, lattice.units())), table);
  };

  double current = cost();
  for (int step = 0; step < kAnnealingSteps; ++step) {
    RETURN_IF_ERROR(fit.run.Check());
    const int64_t moved = Below(lattice.units() + (weighted ? 1 : 0), random);
    const std::vector<float> before(state[moved].begin(), state[moved].end());
    const double size = 0.5 * std::pow(0.2, 1.0 * step / kAnnealingSteps);
    for (int64_t f = 0; f < rows.width(); ++f) {
      state[moved][f] += static_cast<float>(
          size * normal(random) * (moved < lattice.units() ? std::sqrt(variances[f]) : 0.3));
    }
    const double proposed = cost();
    if (Uniform(random) < std::exp((current - proposed) / (10 * std::pow(0.99, step)))) {
      current = proposed;
    } else {
      std::ranges::copy(before, state[moved].begin());
    }
  }
  Matrix codebook(lattice.units(), rows.width());
  for (int64_t unit = 0; unit < lattice.units(); ++unit) {
    std::ranges::transform(state[unit], p, codebook[unit].begin(), [](float w, float own) {
      return w / (std::abs(own) > 1e-9F ? own : 1e-9F);
    });
  }
  return codebook;
}

StatusOr<Matrix> Minimize(const v1::StabilitySpec& spec, int run, const Fit& fit) {
  v1::WsomSpec weighted = spec.wsom();
  FillWsomDefaults(weighted);
  v1::SomSpec som = spec.has_wsom() ? weighted.som() : spec.som();
  if (spec.anneal() && som.init() == v1::INIT_UNSPECIFIED) som.set_init(v1::INIT_RANDOM);
  ASSIGN_OR_RETURN(const MapPlan plan, PlanRun(som, run, fit));
  if (spec.anneal()) return Anneal(plan, spec.has_wsom(), fit);
  if (spec.has_wsom()) {
    ASSIGN_OR_RETURN(WeightedMap trained, TrainWsom(fit.rows, plan, fit.run.Quiet()));
    return std::move(trained.map.codebook);
  }
  ASSIGN_OR_RETURN(TrainedMap map, TrainSom(fit.rows, plan, nullptr, fit.run.Quiet()));
  return std::move(map.codebook);
}

// Matches each unit of either codebook to its nearest in the other, and correlates their values,
// less each feature's mean, which any two maps would share.
double MatchedCorrelation(MatrixView a, MatrixView b, const RunContext& run) {
  double sum = 0;
  for (const auto& [own, other] : {std::pair(a, b), std::pair(b, a)}) {
    const Neighbors found =
        WinnerIndex(other, Metric::kEuclidean, own.rows).Find(own, 1, RunContext());
    const Matrix matched = SelectRows(other, found.units.values());
    const std::vector<double> own_means = ColumnMeans(own, run);
    const std::vector<double> matched_means = ColumnMeans(matched, run);
    std::array<double, 3> products = {};
    for (int64_t i = 0; i < std::ssize(own.values()); ++i) {
      const double x = own.data[i] - own_means[i % own.width];
      const double y = matched.data()[i] - matched_means[i % own.width];
      products = {products[0] + x * y, products[1] + x * x, products[2] + y * y};
    }
    if (products[1] * products[2] > 0) sum += products[0] / std::sqrt(products[1] * products[2]);
  }
  return sum / 2;
}

}  // namespace

StatusOr<v1::Table> StudyStability(const v1::StabilitySpec& spec, const Fit& fit) {
  const int runs = spec.has_runs() ? spec.runs() : 6;
  std::vector<Matrix> codebooks(runs);
  std::atomic<int64_t> done = 0;
  RETURN_IF_ERROR(fit.run.TryParallel(runs, [&](int64_t run) -> Status {
    ASSIGN_OR_RETURN(codebooks[run], Minimize(spec, static_cast<int>(run), fit));
    RETURN_IF_ERROR(fit.run.Fits(4.0 * runs * static_cast<double>(codebooks[run].values().size()),
                                 Cat(runs, " maps")));
    return fit.run.Report({.step = ++done, .total = runs});
  }));
  const int pairs = runs * (runs - 1) / 2;
  v1::Table table;
  const std::span<float> first = AddFloats(table, "run_a", pairs);
  const std::span<float> second = AddFloats(table, "run_b", pairs);
  const std::span<float> correlations = AddFloats(table, "correlation", pairs);
  for (int a = 0, pair = 0; a < runs; ++a) {
    for (int b = a + 1; b < runs; ++b, ++pair) {
      first[pair] = static_cast<float>(a + 1);
      second[pair] = static_cast<float>(b + 1);
      correlations[pair] =
          static_cast<float>(MatchedCorrelation(codebooks[a], codebooks[b], fit.run));
      RETURN_IF_ERROR(fit.run.Check());
    }
  }
  AddFigure(fit.summary(), "mean_correlation",
            std::accumulate(correlations.begin(), correlations.end(), 0.0) / pairs);
  AddFigure(fit.summary(), "least_correlation", std::ranges::min(correlations));
  return table;
}

}  // namespace somkit
