#include "core/som/fit.h"

#include <numeric>

#include "core/base/random.h"
#include "core/cluster/units.h"
#include "core/model/codebook.h"
#include "core/som/ranks.h"

namespace somkit {
namespace {

// Continuing keeps the earlier map's geometry, and starts where its schedule ended.
Status Inherit(const v1::StoredModel& earlier, v1::SomSpec& spec) {
  if (!earlier.codebook().has_som()) {
    return absl::FailedPreconditionError(
        Cat("a map cannot start from a ", KindOf(earlier.spec()), " model"));
  }
  const v1::SomSpec& was = earlier.codebook().som();
  const bool same =
      (spec.map().empty() || std::ranges::equal(spec.map(), was.map())) &&
      (spec.lattice() == v1::LATTICE_KIND_UNSPECIFIED || spec.lattice() == was.lattice()) &&
      (spec.distance() == v1::DISTANCE_UNSPECIFIED || spec.distance() == was.distance()) &&
      (!spec.toroid() || was.toroid());
  if (!same) {
    return Invalid(
        "a map keeps the lattice and distance of the model that it starts from; drop "
        "--map, --lattice, --toroid and --distance");
  }
  *spec.mutable_map() = was.map();
  spec.set_lattice(was.lattice());
  spec.set_toroid(was.toroid());
  spec.set_distance(was.distance());
  if (spec.neighborhood() == v1::NEIGHBORHOOD_UNSPECIFIED)
    spec.set_neighborhood(was.neighborhood());
  if (!spec.radius().has_start() && was.radius().has_end()) {
    if (!spec.radius().has_end()) spec.mutable_radius()->set_end(was.radius().end());
    spec.mutable_radius()->set_start(std::max(was.radius().end(), spec.radius().end()));
  }
  return OkStatus();
}

// Each unit takes the majority label of its rows, and an empty one that of the nearest labelled.
Status LabelUnits(const Tally& tally, const Fit& fit) {
  v1::Codebook& codebook = *fit.model.mutable_codebook();
  const MatrixView vectors = ViewOf(codebook.vectors());
  std::vector<std::pair<std::pair<int32_t, int32_t>, double>> votes(tally.votes().begin(),
                                                                    tally.votes().end());
  if (votes.empty()) return Invalid("no row has both a label and a value");
  std::ranges::sort(votes);
  std::vector<int32_t> labels(vectors.rows, kNoClass);
  std::vector<double> majority(vectors.rows);
  std::vector<double> all(vectors.rows);
  double total = 0;
  for (const auto& [key, weight] : votes) {
    const auto [unit, label] = key;
    if (weight > majority[unit]) std::tie(labels[unit], majority[unit]) = std::pair(label, weight);
    all[unit] += weight;
    total += weight;
  }
  const double right = std::accumulate(majority.begin(), majority.end(), 0.0);
  AddFigure(fit.summary(), "accuracy", right / total);

  std::vector<int64_t> labelled = Iota(vectors.rows);
  std::erase_if(labelled, [&](int64_t unit) { return labels[unit] == kNoClass; });
  const Matrix labelled_vectors = SelectRows(vectors, labelled);
  const WeightedIndex index(labelled_vectors, MetricOf(codebook.som().distance()),
                            LearnedMetricOf(codebook));
  Matrix storage;
  const Neighbors nearest = index.Find(index.Transform(vectors, storage, fit.run), 1, fit.run);
  RETURN_IF_ERROR(fit.run.Check());
  // A unit's share is smoothed by one imagined row, half right, so that few rows claim little.
  const double one_row = tally.weight() / static_cast<double>(tally.answered());
  const double doubt = fit.rows.classes > 1 ? 0.5 : 1;
  for (int64_t unit = 0; unit < vectors.rows; ++unit) {
    codebook.add_labels(labels[labels[unit] != kNoClass ? unit : labelled[nearest.units[unit][0]]]);
    codebook.add_confidences(
        static_cast<float>((majority[unit] + doubt * one_row) / (all[unit] + one_row)));
  }
  return OkStatus();
}

}  // namespace

StatusOr<MapPlan> PlanFit(v1::SomSpec& spec, const Fit& fit) {
  if (fit.init != nullptr) RETURN_IF_ERROR(Inherit(*fit.init, spec));
  const MatrixView given = fit.init != nullptr ? ViewOf(fit.init->codebook().vectors()) : fit.given;
  ASSIGN_OR_RETURN(MapPlan plan, PlanMap(fit.rows, spec, fit.epochs(), fit.spec().seed(),
                                         Matrix(given), fit.run));
  if (spec.clusters() > plan.start.rows()) {
    return Invalid("a map of ", plan.start.rows(), " units cannot have ", spec.clusters(),
                   " clusters");
  }
  spec = plan.spec;
  fit.spec().set_epochs(plan.epochs);
  return plan;
}

Status FinishMap(const v1::SomSpec& spec, const TrainedMap& map, const Tally& tally,
                 const Fit& fit) {
  v1::Codebook& codebook = *fit.model.mutable_codebook();
  *codebook.mutable_vectors() = ToMessage(map.codebook);
  *codebook.mutable_som() = spec;
  Assign(fit.model.mutable_curve(), map.curve);
  RETURN_IF_ERROR(RecordTally(tally, fit));
  if (!fit.rows.labels.empty()) RETURN_IF_ERROR(LabelUnits(tally, fit));
  return spec.has_clusters() ? ClusterUnits(spec.clusters(), fit) : OkStatus();
}

Status FitSom(v1::SomSpec& spec, const Fit& fit) {
  ASSIGN_OR_RETURN(const MapPlan plan, PlanFit(spec, fit));
  const Lattice lattice(spec);
  Tally tally(fit.rows, lattice.units(), &lattice, spec.distance());
  ASSIGN_OR_RETURN(const TrainedMap map, fit.run.train_on_ranks
                                             ? TrainOnRanks(plan, tally, fit)
                                             : TrainSom(fit.rows, plan, &tally, fit.run));
  return FinishMap(spec, map, tally, fit);
}

std::vector<double> UMatrix(const v1::Codebook& codebook) {
  const Lattice lattice(codebook.som());
  const LearnedMetric learned = LearnedMetricOf(codebook);
  const MatrixView stored = ViewOf(codebook.vectors());
  const Matrix vectors = learned.plain() ? Matrix(stored) : learned.Apply(stored);
  const v1::Distance distance = codebook.som().distance();
  std::vector<double> heights(lattice.units());
  for (int64_t unit = 0; unit < lattice.units(); ++unit) {
    const std::vector<int64_t> neighbors = lattice.Neighbors(unit);
    for (const int64_t other : neighbors) {
      heights[unit] +=
          Reported(distance, Distance(MetricOf(distance), vectors[unit], vectors[other])) /
          static_cast<double>(neighbors.size());
    }
  }
  return heights;
}

}  // namespace somkit
