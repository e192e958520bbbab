#include "core/relevance/wsom.h"

#include <numeric>

#include "core/som/fit.h"
#include "core/som/online.h"
#include "core/som/unit_sums.h"
#include "core/table/survey.h"

namespace somkit {
namespace {

// Leaves a vector of zeros uniform.
void ToUnitSum(std::vector<double>& values) {
  const double sum = std::reduce(values.begin(), values.end());
  for (double& value : values)
    value = sum > 0 ? value / sum : 1 / static_cast<double>(values.size());
}

// For each feature, the mean over rows and units of h(winner, unit) (x - unit)^2, once each unit
// is the smoothed mean. Expanding the square leaves one pass over the rows, for the sum of x^2.
std::vector<double> NeighborhoodErrors(const Rows& rows, std::span<const int32_t> winners,
                                       const Neighborhood& neighborhood,
                                       const DoubleMatrix& smoothed, const RunContext& run) {
  DoubleMatrix reach(smoothed.rows(), 1);
  Smooth(neighborhood, DoubleMatrix(smoothed.rows(), 1, 1), reach, run);
  const int64_t width = rows.width();
  std::vector<double> errors(width);
  run.ParallelBlocks(width, 32, [&](int64_t begin, int64_t end) {
    std::vector<double> squares(end - begin);
    for (int64_t i = 0; i < rows.size(); ++i) {
      const double weight = winners[i] < 0 ? 0 : rows.Weight(i) * reach[winners[i]][0];
      const float* values = &rows.values[i][begin];
      for (int64_t f = 0; f < end - begin; ++f) {
        const double value = values[f];
        squares[f] += std::isnan(value) ? 0 : weight * value * value;
      }
    }
    for (int64_t f = begin; f < end; ++f) {
      double total = 1e-300;
      for (int64_t unit = 0; unit < smoothed.rows(); ++unit) {
        const double weight = smoothed[unit][smoothed.width() == 2 * width ? width + f : width];
        if (weight > 0) squares[f - begin] -= smoothed[unit][f] / weight * smoothed[unit][f];
        total += weight;
      }
      errors[f] = std::max(squares[f - begin], 0.0) / total;
    }
  });
  return errors;
}

}  // namespace

std::vector<double> Variances(const Rows& rows) {
  const Moments moments = MomentsOf(rows);
  std::vector<double> variances(rows.width());
  for (int64_t f = 0; f < rows.width(); ++f) {
    if (moments.max[f] > moments.min[f]) variances[f] = moments.squares[f] / moments.weight[f];
  }
  return variances;
}

void FillWsomDefaults(v1::WsomSpec& spec) {
  if (spec.variant() == v1::WSOM_VARIANT_UNSPECIFIED) spec.set_variant(v1::WSOM_VARIANT_ENTROPY);
  if (spec.variant() != v1::WSOM_VARIANT_GRADIENT) return;
  v1::SomSpec& som = *spec.mutable_som();
  som.set_mode(v1::MODE_ONLINE);
  if (som.init() == v1::INIT_UNSPECIFIED) som.set_init(v1::INIT_RANDOM);
  if (!som.has_rate()) som.mutable_rate()->set_start(0.1);
}

StatusOr<WeightedMap> TrainEntropyWsom(const Rows& rows, const MapPlan& plan,
                                       const RunContext& run) {
  constexpr int64_t kStretch = 1 << 16;
  const Lattice lattice(plan.spec);
  const std::vector<double> variances = Variances(rows);
  WeightedMap result{.map = {plan.start}, .relevance = std::vector<double>(rows.width())};
  std::ranges::transform(variances, result.relevance.begin(),
                         [](double variance) { return variance > 0 ? 1 : 0; });
  UnitSums sums(rows, lattice.units(), run);
  DoubleMatrix smoothed(lattice.units(), sums.totals().width());
  std::vector<int32_t> winners(rows.size(), -1);
  for (int epoch = 0;; ++epoch) {
    ToUnitSum(result.relevance);
    result.weights.assign(result.relevance.begin(), result.relevance.end());
    if (epoch == plan.epochs) return result;
    const WeightedIndex index(result.map.codebook, Metric::kEuclidean, {.weights = result.weights},
                              rows.size());
    double loss = 0;
    for (int64_t begin = 0; begin < rows.size(); begin += kStretch) {
      Matrix storage;
      const MatrixView part = rows.values.Slice(begin, std::min(rows.size(), begin + kStretch));
      const Neighbors found = index.Find(index.Transform(part, storage, run), 1, run);
      sums.Move(begin, std::span(winners).subspan(begin, part.rows), found.units.values(), run);
      std::ranges::copy(found.units.values(), &winners[begin]);
      for (const double distance : found.distances)
        loss += std::isnan(distance) ? 0 : distance / static_cast<double>(rows.size());
      RETURN_IF_ERROR(run.Check());
    }
    const Neighborhood neighborhood{lattice, plan.spec.neighborhood(), plan.EpochRadius(epoch)};
    Smooth(neighborhood, sums.totals(), smoothed, run);
    SetToMeans(smoothed, result.map.codebook, run);
    if (epoch >= plan.epochs / 2) {
      const std::vector<double> errors =
          NeighborhoodErrors(rows, winners, neighborhood, smoothed, run);
      std::ranges::transform(errors, variances, result.relevance.begin(),
                             [](double error, double variance) {
                               return variance > 0 ? std::exp(-error / variance) : 0;
                             });
    }
    result.map.curve.push_back(loss);
    RETURN_IF_ERROR(run.Report({.step = epoch + 1, .total = plan.epochs, .loss = loss}));
  }
}

StatusOr<WeightedMap> TrainGradientWsom(const Rows& rows, const MapPlan& plan,
                                        const RunContext& run) {
  // Training stops at these sizes of the largest weight, while floats can still hold the state.
  constexpr float kVanished = 1e-9F;
  constexpr float kDiverged = 1e4F;
  const int64_t width = rows.width();
  const std::vector<double> variances = Variances(rows);
  Random random(plan.seed);
  std::vector<float> p(width);
  for (int64_t f = 0; f < width; ++f)
    p[f] = variances[f] > 0 ? static_cast<float>(Uniform(random)) : 0;
  LiveCodebook codebook(plan.start);
  OnlineRates schedule(plan);
  PresentValues row;
  std::vector<float> weighted(width);
  std::vector<float> pull(width);
  Buffer<float> sums(codebook.slots());
  float largest = 1;
  const auto step = [&](const Visit& visit) {
    if (largest < kVanished || largest > kDiverged) return 0.0F;
    const std::span<const float> x = rows.values[visit.row];
    std::ranges::transform(x, p, weighted.begin(), std::multiplies());
    row.Assign(weighted);
    codebook.Sums(std::span(&row, 1), sums.data());
    const int32_t winner = ArgMin(sums);
    const float* rates = schedule.Around(winner, visit);
    std::ranges::fill(pull, 0);
    for (int64_t unit = 0; unit < codebook.units(); ++unit) {
      const float* values = &codebook.At(unit, 0);
      for (int64_t f = 0; f < width && rates[unit] > 0; ++f)
        pull[f] += rates[unit] * (weighted[f] - values[f * 16]);
    }
    codebook.PullAll(row, rates, /*normalize=*/false);
    largest = 0;
    for (int64_t f = 0; f < width; ++f) {
      if (!std::isnan(x[f]) && variances[f] > 0)
        p[f] = std::clamp(p[f] - x[f] * pull[f], -2 * kDiverged, 2 * kDiverged);
      largest = std::max(largest, std::abs(p[f]));
    }
    return std::sqrt(std::min(sums[winner], 1e38F));
  };
  WeightedMap result{.relevance = std::vector<double>(width)};
  ASSIGN_OR_RETURN(result.map.curve, VisitShuffled(rows, plan.epochs, plan.seed,
                                                   8 * codebook.slots() * width, run, step));

  // |p x - w|^2 is the sum of p^2 (x - w / p)^2.
  result.map.codebook = codebook.ToMatrix();
  std::vector<double> squares(width);
  for (int64_t f = 0; f < width; ++f) {
    result.relevance[f] = std::abs(p[f]);
    squares[f] = result.relevance[f] * result.relevance[f];
    for (int64_t unit = 0; unit < codebook.units(); ++unit) {
      float& value = result.map.codebook[unit][f];
      value = p[f] != 0 && std::abs(value / p[f]) < 1e30F ? value / p[f] : 0;
    }
  }
  ToUnitSum(result.relevance);
  ToUnitSum(squares);
  result.weights.assign(squares.begin(), squares.end());
  const char* remedy = " The default variant, entropy, does not.";
  if (largest > kDiverged)
    result.warning = Cat("The weights diverged, and training stopped early.", remedy);
  if (largest < 0.1 || (largest <= kDiverged && width > 1 && std::ranges::max(squares) > 0.9)) {
    result.warning = Cat("The weights collapsed: all, or all but one, fell towards 0.", remedy);
  }
  return result;
}

std::vector<bool> KeptByWeight(std::span<const double> relevance,
                               std::span<const double> variances) {
  const auto varied = static_cast<double>(std::ssize(variances) - std::ranges::count(variances, 0));
  std::vector<bool> kept(relevance.size());
  for (size_t f = 0; f < kept.size(); ++f)
    kept[f] = variances[f] > 0 && relevance[f] * varied >= 0.9;
  return kept;
}

Status FitWsom(v1::WsomSpec& spec, const Fit& fit) {
  FillWsomDefaults(spec);
  ASSIGN_OR_RETURN(const MapPlan plan, PlanFit(*spec.mutable_som(), fit));
  if (plan.spec.distance() != v1::DISTANCE_EUCLIDEAN)
    return Invalid("WSOM's distance is Euclidean");
  ASSIGN_OR_RETURN(const WeightedMap trained, TrainWsom(fit.rows, plan, fit.run));
  if (!trained.warning.empty()) fit.summary().add_notes(trained.warning);
  Assign(fit.model.mutable_codebook()->mutable_feature_weights(), trained.weights);
  SetRelevance(fit.model.schema(), trained.relevance, fit.summary());
  const std::vector<bool> kept = KeptByWeight(trained.relevance, Variances(fit.rows));
  AddFigure(fit.summary(), "selected_features",
            static_cast<double>(std::count(kept.begin(), kept.end(), true)));
  const Lattice lattice(plan.spec);
  Tally tally(fit.rows, lattice.units(), &lattice, v1::DISTANCE_EUCLIDEAN);
  RETURN_IF_ERROR(tally.AddAll(
      WeightedIndex(trained.map.codebook, Metric::kEuclidean, {.weights = trained.weights}),
      fit.run));
  return FinishMap(plan.spec, trained.map, tally, fit);
}

}  // namespace somkit
