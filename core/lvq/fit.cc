#include "core/lvq/fit.h"

#include <numeric>

#include "core/base/random.h"
#include "core/lvq/calibration.h"
#include "core/lvq/start.h"
#include "core/model/codebook.h"

namespace somkit {
namespace {

constexpr int64_t kCalibrationRows = 100'000;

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

StatusOr<Prototypes> Train(const LvqPlan& plan, const Fit& fit) {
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

std::vector<Trial> Trials(const WeightedIndex& index, std::span<const int32_t> labels,
                          const Fit& fit) {
  const int64_t most = std::min(kCalibrationRows, (int64_t{1} << 24) / fit.rows.width() + 100);
  std::vector<int64_t> sample = Sample(fit.rows.size(), most);
  std::erase_if(sample, [&](int64_t row) {
    return fit.rows.labels[row] == kNoClass || fit.rows.Weight(row) == 0;
  });
  const Matrix rows = SelectRows(fit.rows.values, sample);
  Matrix storage;
  const std::vector<Margin> margins =
      index.FindMargins(index.Transform(rows, storage, fit.run), labels, fit.run);
  std::vector<Trial> trials;
  for (size_t i = 0; i < sample.size(); ++i) {
    const auto [winner, margin] = margins[i];
    if (winner >= 0) trials.push_back({margin, labels[winner] == fit.rows.labels[sample[i]]});
  }
  return trials;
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
  ASSIGN_OR_RETURN(const Prototypes prototypes,
                   Train({spec, fit.spec().epochs(), fit.spec().seed()}, fit));
  const auto tame = [](float value) { return std::abs(value) < 1e30F; };
  if (!std::ranges::all_of(prototypes.vectors.values(), tame) ||
      !std::ranges::all_of(prototypes.metric.values(), tame)) {
    return Invalid("the prototypes diverged; lower --rate or --epochs, or scale the features");
  }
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
  Assign(codebook.mutable_calibration(), Calibrate(Trials(index, prototypes.labels, fit)));
  return RecordTally(tally, fit);
}

}  // namespace somkit
