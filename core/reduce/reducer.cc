#include "core/reduce/reducer.h"

#include "core/math/principal.h"
#include "core/reduce/layers.h"
#include "core/reduce/mds.h"
#include "core/reduce/stress.h"
#include "core/search/weighted_index.h"

namespace somkit {
namespace {

// Stress takes all pairs of this many rows at most; the other measures take single rows.
constexpr int64_t kStressRows = 3000;
constexpr int64_t kMeasuredValues = int64_t{1} << 23;

double SumOfSquares(std::span<const float> a, std::span<const float> b) {
  return SumOfTerms(Metric::kEuclidean, a, b);
}

class Reducer : public Predictor {
 public:
  explicit Reducer(const v1::StoredModel& model) : model_(model), means_(MeansOf(model.schema())) {
    if (model.has_landmarks()) placer_.emplace(model.landmarks());
  }

  Status Project(const Query& query, const RunContext& run, v1::Table& answers) const override {
    AddCoordinates(Coordinates(query.rows, run), answers);
    return run.Check();
  }

  Status Classify(MatrixView /*rows*/, const RunContext& /*run*/,
                  v1::Table& /*answers*/) const override {
    return absl::FailedPreconditionError(Cat("a ", KindOf(model_.spec()),
                                             " model has no labels; use project, "
                                             "or train a classifier --after it"));
  }

  Matrix Coordinates(MatrixView rows, const RunContext& run) const override {
    Matrix coordinates(rows.rows, Dims(), kGap);
    const int64_t block = std::clamp<int64_t>((1 << 15) / rows.width, 6, placer_ ? 24 : 480);
    run.ParallelBlocks(rows.rows, block, [&](int64_t begin, int64_t end) {
      const MatrixView part = rows.Slice(begin, end);
      const bool gaps = HasGap(part.values());
      std::ranges::copy(Map(gaps ? WithMeans(part, means_).view() : part).values(),
                        coordinates[begin].data());
      for (int64_t i = begin; i < end && gaps; ++i) {
        if (std::ranges::all_of(rows[i], [](float value) { return std::isnan(value); })) {
          std::ranges::fill(coordinates[i], kGap);
        }
      }
    });
    return coordinates;
  }

  Status Measure(const Rows& rows, const RunContext& run, v1::Summary& summary) const override {
    const bool pairs = model_.spec().has_sammon() || placer_;
    const int64_t most =
        std::min(pairs ? kStressRows : rows.size(), kMeasuredValues / rows.width() + 200);
    const Matrix sample =
        WithMeans(SelectRows(rows.values, SampleByWeight(rows.size(), rows.weights, most)), means_);
    const Matrix coordinates = Coordinates(sample, run);
    if (pairs) {
      const Stress stress = MeasureStress(sample, coordinates, run);
      AddFigure(summary, "stress", placer_ ? stress.metric : stress.sammon);
      return run.Check();
    }
    // PCA's axes are orthonormal, so its error is what its coordinates leave of the spread.
    double spread = 0;
    double error = 0;
    const std::vector<float> origin(Dims());
    const Matrix restored = ApplyLayers(model_.network().decoder(), coordinates);
    for (int64_t i = 0; i < sample.rows(); ++i) {
      const double own = SumOfSquares(sample[i], means_);
      spread += own;
      error += restored.rows() > 0 ? SumOfSquares(sample[i], restored[i])
                                   : own - SumOfSquares(coordinates[i], origin);
    }
    error = std::max(error, 0.0);
    AddFigure(summary, "reconstruction_error", error / static_cast<double>(sample.values().size()));
    AddFigure(summary, "explained_variance", spread > 0 ? 1 - error / spread : 1);
    return run.Check();
  }

 private:
  int64_t Dims() const {
    const v1::Network& network = model_.network();
    if (placer_) return model_.landmarks().places().width();
    return network.has_linear() ? network.linear().bias_size()
                                : network.layers().rbegin()->bias_size();
  }

  Matrix Map(MatrixView rows) const {
    if (placer_) return placer_->Place(rows);
    const v1::Network& network = model_.network();
    Matrix curved = ApplyLayers(network.layers(), rows);
    if (!network.has_linear()) return curved;
    Matrix sum = Affine(rows, ViewOf(network.linear().weights()), SpanOf(network.linear().bias()));
    std::ranges::transform(curved.values(), sum.values(), sum.data(), std::plus());
    return sum;
  }

  const v1::StoredModel& model_;
  std::vector<float> means_;
  std::optional<Placer> placer_;
};

}  // namespace

std::unique_ptr<Predictor> MakeReducer(const v1::StoredModel& model) {
  return std::make_unique<Reducer>(model);
}

Matrix WithMeans(MatrixView rows, std::span<const float> means) {
  Matrix filled(rows);
  for (int64_t i = 0; i < rows.rows; ++i) FillGaps(filled[i], means);
  return filled;
}

}  // namespace somkit
