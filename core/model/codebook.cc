#include "core/model/codebook.h"

#include "core/cluster/labeler.h"
#include "core/lvq/calibration.h"
#include "core/model/explain.h"

namespace somkit {
namespace {

// GMLVQ's view has this many of its metric's leading directions.
constexpr int64_t kViewDims = 2;

class CodebookPredictor : public Predictor {
 public:
  explicit CodebookPredictor(const v1::StoredModel& model)
      : model_(model), codebook_(model.codebook()), index_(IndexOf(codebook_)) {
    if (codebook_.has_som()) lattice_.emplace(codebook_.som());
    if (model.has_mixture()) labeler_.emplace(model.mixture());
  }

  Status Project(const Query& query, const RunContext& run, v1::Table& answers) const override {
    Matrix storage;
    const MatrixView rows = index_.Transform(query.rows, storage, run);
    const Neighbors found = index_.Find(rows, 1, run);
    const std::span<const int32_t> winners = found.units.values();
    const auto by_winner = [&](const char* name, auto value) {
      std::ranges::transform(
          winners, AddFloats(answers, name, rows.rows).begin(),
          [&](int32_t unit) { return unit < 0 ? kGap : static_cast<float>(value(unit)); });
    };
    by_winner("unit", std::identity());
    AddCoordinates(Places(rows, winners), answers);
    const std::span<double> distances = AddDoubles(answers, "distance", rows.rows);
    const std::span<float> novelty = AddFloats(answers, "novelty", rows.rows);
    const std::span<const double> quantiles = SpanOf(codebook_.distance_quantiles());
    run.ParallelBlocks(rows.rows, 2048, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        distances[i] = Reported(codebook_.som().distance(), found.distances[i]);
        novelty[i] =
            quantiles.empty() ? kGap : static_cast<float>(Novelty(quantiles, distances[i]));
      }
    });
    if (labeler_) {
      std::ranges::transform(labeler_->Label(query.rows, run),
                             AddFloats(answers, "cluster", rows.rows).begin(),
                             [](const Membership& row) {
                               return row.cluster < 0 ? kGap : static_cast<float>(row.cluster);
                             });
    } else if (!codebook_.clusters().empty()) {
      by_winner("cluster", [&](int32_t unit) { return codebook_.clusters(unit); });
    }
    if (query.request.explain() > 0) AddCauses(query, codebook_, winners, answers);
    if (query.request.impute()) AddImputed(query, ViewOf(codebook_.vectors()), winners, answers);
    return run.Check();
  }

  Status Classify(MatrixView rows, const RunContext& run, v1::Table& answers) const override {
    if (codebook_.labels().empty() && !labeler_) {
      return absl::FailedPreconditionError(
          "this map has no labels; train it with --label COLUMN, or use project");
    }
    auto& labels = AddStrings(answers, "label", rows.rows);
    const std::span<float> confidences = AddFloats(answers, "confidence", rows.rows);
    std::ranges::fill(confidences, kGap);
    if (labeler_) {
      const std::vector<Membership> found = labeler_->Label(rows, run);
      for (int i = 0; i < rows.rows; ++i) {
        if (found[i].cluster < 0) continue;
        labels[i] = std::to_string(found[i].cluster);
        confidences[i] = found[i].probability;
      }
      return run.Check();
    }
    const std::vector<Margin> found = Winners(rows, run);
    for (int i = 0; i < rows.rows; ++i) {
      if (found[i].winner < 0) continue;
      labels[i] = model_.classes(codebook_.labels(found[i].winner));
      confidences[i] = lattice_ ? codebook_.confidences(found[i].winner)
                                : Confidence(SpanOf(codebook_.calibration()), found[i].margin);
    }
    return run.Check();
  }

  Matrix Coordinates(MatrixView raw, const RunContext& run) const override {
    Matrix storage;
    const MatrixView rows = index_.Transform(raw, storage, run);
    return Places(rows, index_.Find(rows, 1, run).units.values());
  }

  Status Measure(const Rows& rows, const RunContext& run, v1::Summary& summary) const override {
    Tally tally(rows, ViewOf(codebook_.vectors()).rows, lattice_ ? &*lattice_ : nullptr,
                codebook_.som().distance());
    RETURN_IF_ERROR(tally.AddAll(index_, run));
    tally.AddFigures(summary);
    return OkStatus();
  }

 private:
  // A map's confidence needs no margins.
  std::vector<Margin> Winners(MatrixView raw, const RunContext& run) const {
    Matrix storage;
    const MatrixView rows = index_.Transform(raw, storage, run);
    if (!lattice_) return index_.FindMargins(rows, SpanOf(codebook_.labels()), run);
    std::vector<Margin> found(rows.rows);
    std::ranges::transform(index_.Find(rows, 1, run).units.values(), found.begin(),
                           [](int32_t unit) { return Margin{unit}; });
    return found;
  }

  // The winners' positions on a map, or the transformed rows' leading coordinates.
  Matrix Places(MatrixView rows, std::span<const int32_t> winners) const {
    const int64_t dims =
        lattice_ ? lattice_->axes() : std::min<int64_t>(codebook_.metric().width(), kViewDims);
    Matrix places(rows.rows, dims, kGap);
    for (int64_t i = 0; i < rows.rows; ++i) {
      if (winners[i] < 0) continue;
      if (lattice_) {
        std::copy_n(lattice_->Position(winners[i]).begin(), dims, places[i].begin());
      } else {
        std::copy_n(rows[i].begin(), dims, places[i].begin());
      }
    }
    return places;
  }

  const v1::StoredModel& model_;
  const v1::Codebook& codebook_;
  WeightedIndex index_;
  std::optional<Lattice> lattice_;
  std::optional<Labeler> labeler_;
};

}  // namespace

Status RecordTally(const Tally& tally, const Fit& fit) {
  if (tally.answered() == 0) return Invalid("no row has a value to train on");
  v1::Codebook& codebook = *fit.model.mutable_codebook();
  Assign(codebook.mutable_hits(), tally.hits());
  Assign(codebook.mutable_distance_quantiles(), tally.DistanceQuantiles());
  tally.AddFigures(fit.summary());
  if (const int64_t left_out = fit.rows.size() - tally.answered(); left_out > 0) {
    fit.summary().add_notes(
        Cat("Rows left out, as they have no value or no weight: ", left_out, "."));
  }
  return OkStatus();
}

std::unique_ptr<Predictor> MakeCodebookPredictor(const v1::StoredModel& model) {
  return std::make_unique<CodebookPredictor>(model);
}

}  // namespace somkit
