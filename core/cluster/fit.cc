#include "core/cluster/fit.h"

#include "core/base/random.h"
#include "core/cluster/automatic.h"
#include "core/cluster/describe.h"
#include "core/cluster/labeler.h"
#include "core/cluster/linkage.h"
#include "core/evaluate/agreement.h"
#include "core/model/codebook.h"
#include "core/som/fit.h"
#include "core/som/neighborhood.h"
#include "core/som/unit_sums.h"

namespace somkit {
namespace {

// The map is a picture of the clusters, for which this many rows are plenty.
constexpr int64_t kMapRows = 20'000;

// Trains on the weighted features alone, then sets every feature by one more batch step.
Status FitWeightedMap(const Findings& findings, const Fit& whole) {
  const Matrix values = SelectRows(whole.rows.values, Sample(whole.rows.size(), kMapRows));
  const Rows rows{values};
  const Fit fit{rows, whole.model, whole.run};
  std::vector<float> weights(rows.width());
  std::vector<int> used;
  std::vector<float> used_weights;
  for (int f = 0; f < rows.width(); ++f) {
    if (!findings.selected[f] && !findings.mixture.segments().empty()) continue;
    used.push_back(f);
    used_weights.push_back(
        weights[f] =
            findings.selected[f] ? static_cast<float>(std::max(findings.relevance[f], 1e-3)) : 1);
  }
  const Matrix weighted =
      LearnedMetric{.weights = used_weights}.Apply(SelectColumns<float>(values, used));
  ASSIGN_OR_RETURN(const MapPlan plan,
                   PlanMap({weighted}, {}, fit.epochs(), fit.spec().seed(), {}, fit.run));
  ASSIGN_OR_RETURN(TrainedMap map, TrainBatchSom({weighted}, plan, nullptr, fit.run.Quiet()));

  const Lattice lattice(plan.spec);
  UnitSums sums(rows, lattice.units(), fit.run);
  sums.Move(0, std::vector<int32_t>(rows.size(), -1),
            WinnerIndex(map.codebook).Find(weighted, 1, fit.run).units.values(), fit.run);
  DoubleMatrix smoothed;
  Smooth({lattice, plan.spec.neighborhood(), plan.Radius(1)}, sums.totals(), smoothed, fit.run);
  map.codebook = Matrix(lattice.units(), rows.width(), 0);
  SetToMeans(smoothed, map.codebook, fit.run);
  RETURN_IF_ERROR(fit.run.Check());

  v1::Codebook& codebook = *fit.model.mutable_codebook();
  Assign(codebook.mutable_feature_weights(), weights);
  for (const Membership& unit : Labeler(findings.mixture).Label(map.codebook, fit.run))
    codebook.add_clusters(unit.cluster);
  Tally tally(rows, lattice.units(), &lattice, v1::DISTANCE_EUCLIDEAN);
  RETURN_IF_ERROR(
      tally.AddAll(WeightedIndex(map.codebook, Metric::kEuclidean, {.weights = weights}), fit.run));
  return FinishMap(plan.spec, map, tally, fit);
}

}  // namespace

StatusOr<Findings> FindClusters(std::optional<int> count, const Fit& fit) {
  if (!fit.rows.weights.empty()) return Invalid("automatic clustering takes no row weights");
  RETURN_IF_ERROR(
      fit.run.Fits(4000.0 * static_cast<double>(fit.rows.width()) + 2e8, "automatic clustering"));
  const RankedSample sample = RankSample(fit.rows, fit.spec().seed(), fit.run);
  RETURN_IF_ERROR(fit.run.Check());
  ASSIGN_OR_RETURN(const Clustering clustering, ClusterAutomatically(sample, count, fit.run));
  Findings findings{clustering.ToMessage(sample), std::vector<double>(fit.rows.width()),
                    std::vector<bool>(fit.rows.width())};
  for (const int f : clustering.features) {
    findings.selected[f] = true;
    findings.relevance[f] = Relevance(sample.features[f], clustering.segments.of_row);
  }

  v1::Summary& summary = fit.summary();
  const std::vector<int> clusters = clustering.OfRows(sample.size());
  AddFigure(summary, "clusters", CountOf(clusters));
  AddFigure(summary, "islands", std::max(1, CountOf(clustering.joined.islands)));
  AddFigure(summary, "selected_features", static_cast<double>(clustering.features.size()));
  SetRelevance(fit.model.schema(), findings.relevance, summary);
  DescribeClusters(sample, clustering.features, clusters, fit);
  if (clustering.features.empty()) summary.add_notes("No cluster structure was found.");
  if (clustering.joined.verdict == Verdict::kOverlapping) {
    summary.add_notes("The clusters overlap: no valley in the density separates them.");
  }
  if (!fit.rows.labels.empty()) {
    std::vector<int32_t> classes;
    for (const int64_t row : sample.rows) classes.push_back(fit.rows.labels[row]);
    AddFigure(summary, "classes_found", ClassesFound(classes, clusters));
    AddFigure(summary, "adjusted_rand_index", AdjustedRandIndex(classes, clusters));
  }
  return findings;
}

StatusOr<v1::Table> FitClusters(const v1::ClusterSpec& spec, const Fit& fit) {
  RETURN_IF_ERROR(
      fit.run.Fits(48.0 * static_cast<double>(fit.rows.size()), "a cluster for every row"));
  ASSIGN_OR_RETURN(
      const Findings findings,
      FindClusters(spec.has_clusters() ? std::optional(spec.clusters()) : std::nullopt, fit));
  RETURN_IF_ERROR(FitWeightedMap(findings, fit));
  *fit.model.mutable_mixture() = findings.mixture;
  fit.model.clear_classes();
  RETURN_IF_ERROR(fit.run.Report({.phase = "labelling"}));
  const std::vector<Membership> labels = Labeler(findings.mixture).Label(fit.rows.values, fit.run);
  v1::Table table;
  for (const auto& [name, member] :
       {std::pair("cluster", &Membership::cluster), std::pair("island", &Membership::island)}) {
    std::ranges::transform(
        labels, AddFloats(table, name, fit.rows.size()).begin(),
        [](int number) { return number < 0 ? kGap : static_cast<float>(number); }, member);
  }
  return table;
}

}  // namespace somkit
