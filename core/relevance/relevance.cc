#include <boost/math/distributions/fisher_f.hpp>
#include <numeric>

#include "core/base/random.h"
#include "core/cluster/fit.h"
#include "core/evaluate/agreement.h"
#include "core/relevance/studies.h"
#include "core/relevance/wsom.h"
#include "core/table/schema.h"
#include "core/table/survey.h"

namespace somkit {
namespace {

struct Judgement {
  Matrix codebook;
  std::vector<float> weights;
  std::vector<double> relevance;
  std::vector<bool> kept;
};

Grid<int32_t> Winners(const Judgement& judged, std::span<const float> weights, Metric metric,
                      const Fit& fit) {
  const WeightedIndex index(judged.codebook, metric, {.weights = weights}, fit.rows.size());
  Matrix storage;
  return index.Find(index.Transform(fit.rows.values, storage, fit.run), 1, fit.run).units;
}

// Each feature's mean squared error in each unit, as moments over the units that have rows.
Moments ErrorsByUnit(const Rows& rows, MatrixView codebook, std::span<const int32_t> winners) {
  DoubleMatrix errors(codebook.rows, rows.width(), 0);
  DoubleMatrix weights(codebook.rows, rows.width(), 0);
  for (int64_t i = 0; i < rows.size(); ++i) {
    for (int64_t f = 0; f < rows.width() && winners[i] >= 0; ++f) {
      errors[winners[i]][f] +=
          rows.Weight(i) * Term(Metric::kEuclidean, rows.values[i][f], codebook[winners[i]][f]);
      weights[winners[i]][f] += std::isnan(rows.values[i][f]) ? 0 : rows.Weight(i);
    }
  }
  std::ranges::transform(errors.values(), weights.values(), errors.data(), std::divides());
  Moments moments(rows.width());
  moments.Add(errors.data(), std::vector<float>(codebook.rows, 1));
  return moments;
}

// A one-way analysis of variance at level 0.05.
bool MeansDiffer(const Moments& moments, std::span<const int64_t> features) {
  double count = 0;
  double sum = 0;
  double within = 0;
  for (const int64_t f : features) {
    count += moments.weight[f];
    sum += moments.weight[f] * moments.mean[f];
    within += moments.squares[f];
  }
  double between = 0;
  for (const int64_t f : features)
    between += moments.weight[f] * std::pow(moments.mean[f] - sum / count, 2);
  const auto groups = static_cast<double>(features.size());
  if (groups < 2 || count <= groups) return false;
  const double critical =
      quantile(complement(boost::math::fisher_f(groups - 1, count - groups), 0.05));
  return between / (groups - 1) > critical * within / (count - groups);
}

// Keeps every feature unless their errors differ; then those at or below the median.
StatusOr<Judgement> JudgeByError(const MapPlan& plan, std::span<const double> variances,
                                 const Fit& fit) {
  ASSIGN_OR_RETURN(TrainedMap map, TrainSom(fit.rows, plan, nullptr, fit.run.Quiet()));
  const int64_t width = fit.rows.width();
  Judgement judged{std::move(map.codebook), std::vector<float>(width, 1),
                   std::vector<double>(width), std::vector<bool>(width)};
  const Moments errors = ErrorsByUnit(
      fit.rows, judged.codebook, Winners(judged, {}, MetricOf(plan.spec.distance()), fit).values());
  std::vector<int64_t> varied = Iota(width);
  std::erase_if(varied, [&](int64_t f) { return variances[f] == 0; });
  std::ranges::sort(varied, {}, [&](int64_t f) { return errors.mean[f]; });
  const bool differ = MeansDiffer(errors, varied);
  for (const int64_t f : varied) {
    judged.relevance[f] = std::max(0.0, 1 - errors.mean[f] / variances[f]);
    judged.kept[f] = !differ || errors.mean[f] <= errors.mean[varied[(varied.size() - 1) / 2]];
  }
  return judged;
}

StatusOr<Judgement> JudgeByWeight(const MapPlan& plan, std::span<const double> variances,
                                  const Fit& fit) {
  ASSIGN_OR_RETURN(WeightedMap trained, TrainWsom(fit.rows, plan, fit.run.Quiet()));
  if (!trained.warning.empty() && std::ranges::count(fit.summary().notes(), trained.warning) == 0) {
    fit.summary().add_notes(trained.warning);
  }
  return Judgement{std::move(trained.map.codebook), trained.weights, trained.relevance,
                   KeptByWeight(trained.relevance, variances)};
}

// Averages the runs; a feature is selected if at least half of them keep it.
StatusOr<Findings> JudgeByMaps(const v1::RelevanceSpec& spec, const Fit& fit) {
  const bool weighted = spec.method() == v1::RELEVANCE_METHOD_WSOM;
  v1::WsomSpec map = spec.map();
  if (weighted) FillWsomDefaults(map);
  const int runs = spec.has_runs() ? spec.runs() : 1;
  const int64_t width = fit.rows.width();
  RETURN_IF_ERROR(
      fit.run.Fits(4.0 * static_cast<double>(fit.rows.size() * (width + 4)), "this method"));
  const std::vector<double> variances = Variances(fit.rows);
  Findings findings{.relevance = std::vector<double>(width), .selected = std::vector<bool>(width)};
  std::vector<int> votes(width);
  double found_with_all = 0;
  double found_with_kept = 0;
  for (int run = 0; run < runs; ++run) {
    RETURN_IF_ERROR(fit.run.Report({.step = run, .total = runs}));
    ASSIGN_OR_RETURN(const MapPlan plan, PlanRun(map.som(), run, fit));
    ASSIGN_OR_RETURN(const Judgement judged, weighted ? JudgeByWeight(plan, variances, fit)
                                                      : JudgeByError(plan, variances, fit));
    std::vector<float> kept_weights = judged.weights;
    for (int64_t f = 0; f < width; ++f) {
      findings.relevance[f] += judged.relevance[f] / runs;
      votes[f] += judged.kept[f] ? 1 : 0;
      findings.selected[f] = 2 * votes[f] >= runs;
      if (!judged.kept[f]) kept_weights[f] = 0;
    }
    if (fit.rows.labels.empty()) continue;
    const Metric metric = MetricOf(plan.spec.distance());
    found_with_all +=
        ClassesFound(fit.rows.labels, Winners(judged, judged.weights, metric, fit).values());
    found_with_kept +=
        ClassesFound(fit.rows.labels, Winners(judged, kept_weights, metric, fit).values());
  }
  AddFigure(fit.summary(), "selected_features",
            std::reduce(votes.begin(), votes.end(), 0.0) / runs);
  if (!fit.rows.labels.empty()) {
    AddFigure(fit.summary(), "classes_found_with_all_features", found_with_all / runs);
    AddFigure(fit.summary(), "classes_found_with_kept_features", found_with_kept / runs);
  }
  SetRelevance(fit.model.schema(), findings.relevance, fit.summary());
  return findings;
}

}  // namespace

StatusOr<MapPlan> PlanRun(v1::SomSpec spec, int run, const Fit& fit) {
  if (spec.init() == v1::INIT_UNSPECIFIED) spec.set_init(v1::INIT_SAMPLE);
  ASSIGN_OR_RETURN(MapPlan plan,
                   PlanMap(fit.rows, spec, fit.epochs(), fit.spec().seed() + run, {}, fit.run));
  if (!spec.has_radius()) {
    plan.spec.mutable_radius()->set_start(Lattice(plan.spec).longest_side() / 2.0);
    plan.spec.mutable_radius()->set_end(0.5);
  }
  return plan;
}

StatusOr<v1::Table> StudyRelevance(const v1::RelevanceSpec& spec, const Fit& fit) {
  const bool automatic = spec.method() <= v1::RELEVANCE_METHOD_AUTO;
  if (automatic && (spec.runs() > 1 || spec.map().ByteSizeLong() > 0)) {
    return Invalid(
        "the automatic method needs no map options and no runs; they belong to --method qe or "
        "wsom");
  }
  ASSIGN_OR_RETURN(const Findings findings,
                   automatic ? FindClusters(std::nullopt, fit) : JudgeByMaps(spec, fit));
  v1::Table table;
  const int width = fit.model.schema().features_size();
  auto& names = AddStrings(table, "feature", width);
  std::ranges::copy(findings.relevance, AddFloats(table, "relevance", width).begin());
  auto& selected = AddStrings(table, "selected", width);
  for (int f = 0; f < width; ++f) {
    names[f] = FeatureName(fit.model.schema().features(f));
    selected[f] = findings.selected[f] ? "true" : "false";
  }
  return table;
}

}  // namespace somkit
