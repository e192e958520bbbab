#include "core/lvq/fit.h"

#include <numeric>

#include "core/base/random.h"
#include "core/lvq/calibration.h"
#include "core/lvq/start.h"
#include "core/model/codebook.h"

namespace somkit {
namespace {

constexpr int64_t kCalibrationRows = 100'000;
constexpr int64_t kFewestToHoldOut = 100;

// Returns the default number of epochs.
int FillDefaults(v1::LvqSpec& spec) {
  if (spec.variant() == v1::LVQ_VARIANT_UNSPECIFIED) spec.set_variant(v1::LVQ_VARIANT_GMLVQ);
  const v1::LvqVariant variant = spec.variant();
  const bool gradient = variant == v1::LVQ_VARIANT_GMLVQ || variant == v1::LVQ_VARIANT_GLVQ;
  if (!spec.has_rate())
    spec.set_rate(gradient ? 0.1 : variant == v1::LVQ_VARIANT_OLVQ1 ? 0.3 : 0.03);
  if (variant >= v1::LVQ_VARIANT_LVQ2 && !spec.has_window()) spec.set_window(0.3);
  if (variant == v1::LVQ_VARIANT_LVQ3 && !spec.has_epsilon()) spec.set_epsilon(0.1);
  return gradient ? 30 : 10;
}

StatusOr<Prototypes> TrainVariant(const LvqPlan& plan, const Fit& fit) {
  const auto total =
      plan.spec.has_prototypes() ? std::optional(plan.spec.prototypes()) : std::nullopt;
  if (total && fit.init != nullptr)
    return Invalid("the starting model fixes the prototypes; drop --prototypes");
  ASSIGN_OR_RETURN(Prototypes start, fit.init != nullptr
                                         ? StartFromModel(fit)
                                         : StartFromKMeans(fit.rows, total, plan.seed, fit.run));
  switch (plan.spec.variant()) {
    case v1::LVQ_VARIANT_GMLVQ:
      if (fit.init != nullptr) start.metric = Matrix(ViewOf(fit.init->codebook().metric()));
      return TrainGmlvq(fit.rows, std::move(start), plan, fit.run);
    case v1::LVQ_VARIANT_GLVQ:
      return TrainGlvq(fit.rows, std::move(start), plan, fit.run);
    default:
      return TrainClassicLvq(fit.rows, std::move(start), plan, fit.run);
  }
}

StatusOr<Prototypes> Train(const LvqPlan& plan, const Fit& fit) {
  ASSIGN_OR_RETURN(Prototypes prototypes, TrainVariant(plan, fit));
  const auto tame = [](float value) { return std::abs(value) < 1e30F; };
  if (!std::ranges::all_of(prototypes.vectors.values(), tame) ||
      !std::ranges::all_of(prototypes.metric.values(), tame)) {
    return Invalid("the prototypes diverged; lower --rate or --epochs, or scale the features");
  }
  return prototypes;
}

// How the prototypes fare on a sample of the rows that have a label and a weight.
std::vector<Trial> Trials(const Prototypes& prototypes, const Rows& all, const RunContext& run) {
  const int64_t most = std::min(kCalibrationRows, (int64_t{1} << 24) / all.width() + 100);
  std::vector<int64_t> sample = Sample(all.size(), most);
  std::erase_if(sample,
                [&](int64_t row) { return all.labels[row] == kNoClass || all.Weight(row) == 0; });
  const Matrix rows = SelectRows(all.values, sample);
  const WeightedIndex index(prototypes.vectors, Metric::kEuclidean, {.matrix = prototypes.metric});
  Matrix storage;
  const std::vector<Margin> margins =
      index.FindMargins(index.Transform(rows, storage, run), prototypes.labels, run);
  std::vector<Trial> trials;
  for (size_t i = 0; i < sample.size(); ++i) {
    const auto [winner, margin] = margins[i];
    if (winner >= 0) trials.push_back({margin, prototypes.labels[winner] == all.labels[sample[i]]});
  }
  return trials;
}

// Prototypes flatter the rows that they were trained on, unless those are very many. So a twin is
// trained without every fourth row of each class, and tried on those. Empty if that is not needed
// or not possible.
std::vector<Trial> HeldOutTrials(const LvqPlan& plan, const Fit& fit) {
  if (fit.rows.size() > kCalibrationRows || fit.rows.size() < kFewestToHoldOut) return {};
  std::array<std::vector<float>, 2> weights;
  std::vector<int> seen(fit.rows.classes);
  for (int64_t row = 0; row < fit.rows.size(); ++row) {
    const bool held = fit.rows.labels[row] != kNoClass && ++seen[fit.rows.labels[row]] % 4 == 0;
    weights[0].push_back(held ? 0 : fit.rows.Weight(row));
    weights[1].push_back(held ? fit.rows.Weight(row) : 0);
  }
  const auto part = [&](int i) {
    return Rows{fit.rows.values, weights[i], fit.rows.labels, fit.rows.classes};
  };
  v1::StoredModel scratch = fit.model;
  const StatusOr<Prototypes> twin = Train(plan, {part(0), scratch, fit.run.Quiet(), fit.init});
  return twin.ok() ? Trials(*twin, part(1), fit.run) : std::vector<Trial>();
}

double Accuracy(const Tally& tally, std::span<const int32_t> labels) {
  std::vector votes(tally.votes().begin(), tally.votes().end());
  std::array<std::vector<double>, 2> weights;
  for (const auto& [key, weight] : votes)
    weights[labels[key.first] == key.second ? 1 : 0].push_back(weight);
  // Sorted, as the order of a hash map differs from run to run.
  for (std::vector<double>& part : weights) std::ranges::sort(part);
  const double right = std::accumulate(weights[1].begin(), weights[1].end(), 0.0);
  return right / std::accumulate(weights[0].begin(), weights[0].end(), right);
}

}  // namespace

Status FitLvq(v1::LvqSpec& spec, const Fit& fit) {
  fit.spec().set_epochs(fit.epochs().value_or(FillDefaults(spec)));
  const LvqPlan plan{spec, fit.spec().epochs(), fit.spec().seed()};
  StatusOr<Prototypes> trained = absl::CancelledError("cancelled");
  std::vector<Trial> trials;
  fit.run.ParallelFor(2, [&](int64_t task) {
    if (task == 0) trained = Train(plan, fit);
    if (task == 1) trials = HeldOutTrials(plan, fit);
  });
  ASSIGN_OR_RETURN(const Prototypes prototypes, std::move(trained));
  if (trials.empty()) trials = Trials(prototypes, fit.rows, fit.run);
  spec.set_prototypes(static_cast<int>(prototypes.vectors.rows()));
  Assign(fit.model.mutable_curve(), prototypes.curve);
  v1::Codebook& codebook = *fit.model.mutable_codebook();
  *codebook.mutable_vectors() = ToMessage(prototypes.vectors);
  Assign(codebook.mutable_labels(), prototypes.labels);
  if (prototypes.metric.rows() > 0) {
    *codebook.mutable_metric() = ToMessage(prototypes.metric);
    std::vector<double> relevance(fit.rows.width());
    for (int64_t f = 0; f < fit.rows.width(); ++f) {
      for (const double value : prototypes.metric[f]) relevance[f] += value * value;
    }
    SetRelevance(fit.model.schema(), relevance, fit.summary());
  }

  const WeightedIndex index = IndexOf(codebook);
  Tally tally(fit.rows, prototypes.vectors.rows(), nullptr, v1::DISTANCE_EUCLIDEAN);
  RETURN_IF_ERROR(tally.AddAll(index, fit.run));
  AddFigure(fit.summary(), "accuracy", Accuracy(tally, prototypes.labels));
  Assign(codebook.mutable_calibration(), Calibrate(trials));
  return RecordTally(tally, fit);
}

}  // namespace somkit
