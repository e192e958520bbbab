#include "core/evaluate/compare.h"

#include <chrono>
#include <numeric>

#include "core/base/random.h"
#include "core/reduce/fit.h"
#include "core/reduce/reducer.h"
#include "core/som/fit.h"
#include "core/table/survey.h"

namespace somkit {
namespace {

constexpr int kVoters = 5;
constexpr int64_t kMapUnits = 625;
// Larger tables are sampled, which moves an accuracy by about a tenth of a point.
constexpr int64_t kMostRows = 100'000;

struct Fold {
  Matrix train;
  Matrix test;
  std::vector<int32_t> train_labels;
  std::vector<int32_t> test_labels;
  v1::Schema schema;  // With the training rows' means.
};

struct Entry {
  std::string method;
  int dims = 0;
  double right = 0;
  double seconds = 0;
};

// The rows come scaled by all of them. Scaling them again by the training rows undoes that.
void Rescale(v1::Scale scale, Fold& fold) {
  const Moments moments = MomentsOf({fold.train});
  std::vector<double> center(fold.train.width(), 0);
  std::vector<double> factor(fold.train.width(), 1);
  for (int f = 0; f < fold.train.width(); ++f) {
    v1::Feature& feature = *fold.schema.mutable_features(f);
    if (scale != v1::SCALE_NONE && feature.category().empty()) {
      const double spread = scale == v1::SCALE_RANGE
                                ? moments.max[f] - moments.min[f]
                                : std::sqrt(moments.squares[f] / moments.weight[f]);
      center[f] = moments.mean[f];
      factor[f] = moments.max[f] > moments.min[f] ? 1 / spread : 0;
    }
    feature.set_mean((moments.mean[f] - center[f]) * factor[f]);
  }
  for (Matrix* side : {&fold.train, &fold.test}) {
    for (int64_t i = 0; i < side->rows(); ++i) {
      for (int64_t f = 0; f < side->width(); ++f) {
        (*side)[i][f] = static_cast<float>(((*side)[i][f] - center[f]) * factor[f]);
      }
    }
  }
}

// `rows` are sorted by class, so every nth of them makes a stratified fold.
Fold MakeFold(const std::vector<int64_t>& rows, int fold, int folds, const Fit& fit) {
  std::vector<int64_t> train;
  std::vector<int64_t> test;
  // Shuffled, since ties between neighbours go to the first.
  Random random(fit.spec().seed() + 1);
  for (const int64_t i : Shuffled(std::ssize(rows), random))
    (i % folds == fold ? test : train).push_back(rows[i]);
  Fold result{SelectRows(fit.rows.values, train), SelectRows(fit.rows.values, test)};
  for (const int64_t row : train) result.train_labels.push_back(fit.rows.labels[row]);
  for (const int64_t row : test) result.test_labels.push_back(fit.rows.labels[row]);
  result.schema = fit.model.schema();
  Rescale(fit.spec().data().scale(), result);
  return result;
}

Status FitMethod(const Entry& entry, const Fit& fit) {
  v1::JobSpec& spec = fit.spec();
  const auto reducer = [&](v1::ReducerSpec* own) -> v1::ReducerSpec& {
    own->set_dims(entry.dims);
    return *own;
  };
  if (entry.method == "pca") return FitPca(reducer(spec.mutable_pca()), fit);
  if (entry.method == "afn") return FitAutoencoder(reducer(spec.mutable_afn()), fit);
  if (entry.method == "sammon") return FitSammon(reducer(spec.mutable_sammon()), fit);
  if (entry.method == "mds") return FitMds(reducer(spec.mutable_mds()), fit);
  double units = static_cast<double>(std::min(kMapUnits, fit.rows.size()));
  for (int left = entry.dims; left > 0; --left) {
    spec.mutable_som()->add_map(
        std::max(2, static_cast<int>(std::lround(std::pow(units, 1.0 / left)))));
    units /= *spec.som().map().rbegin();
  }
  return FitSom(*spec.mutable_som(), fit);
}

Status Score(const Fold& fold, const Fit& study, Entry& entry) {
  const RunContext run = study.run.Quiet();
  const std::vector<float> means = MeansOf(fold.schema);
  Matrix train = WithMeans(fold.train, means);
  Matrix test = fold.test;
  if (entry.method != "all") {
    v1::StoredModel model;
    *model.mutable_schema() = fold.schema;
    model.mutable_spec()->set_seed(study.spec().seed());
    if (study.epochs()) model.mutable_spec()->set_epochs(*study.epochs());
    const auto start = std::chrono::steady_clock::now();
    RETURN_IF_ERROR(FitMethod(entry, {Rows{fold.train}, model, run}));
    entry.seconds +=
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    const std::unique_ptr<Predictor> predictor = MakePredictor(model);
    train = predictor->Coordinates(fold.train, run);
    test = predictor->Coordinates(fold.test, run);
    RETURN_IF_ERROR(run.Check());
  }
  const std::vector<int32_t> votes = VoteOfNearest({train, {}, fold.train_labels}, test, run);
  entry.right += std::transform_reduce(votes.begin(), votes.end(), fold.test_labels.begin(), 0,
                                       std::plus(), std::equal_to());
  return run.Check();
}

std::vector<Entry> Entries(const v1::CompareSpec& spec, int width, v1::Summary& summary) {
  std::vector<int> all_dims(spec.dims().begin(), spec.dims().end());
  for (int dims = 1; spec.dims().empty() && dims <= std::min(4, width - 1); ++dims)
    all_dims.push_back(dims);
  std::vector<Entry> entries;
  for (const int dims : all_dims) {
    if (dims >= width) {
      summary.add_notes(Cat("Left out d = ", dims, ", as there are only ", width, " features."));
      continue;
    }
    for (const char* method : {"pca", "afn", "sammon", "mds"}) entries.push_back({method, dims});
    if (dims <= Lattice::kMostAxes) entries.push_back({"som", dims});
  }
  entries.push_back({"all", width});
  return entries;
}

v1::Table Tabulate(const std::vector<Entry>& entries, double rows, int folds,
                   v1::Summary& summary) {
  v1::Table table;
  auto& methods = AddStrings(table, "method", std::ssize(entries));
  const std::span<double> dims = AddDoubles(table, "dims", std::ssize(entries));
  const std::span<double> accuracy = AddDoubles(table, "accuracy", std::ssize(entries));
  const std::span<double> seconds = AddDoubles(table, "seconds", std::ssize(entries));
  int best = 0;
  for (int i = 0; i < std::ssize(entries); ++i) {
    if (entries[i].dims != entries[best].dims) {
      summary.add_notes(Cat("Best at d = ", dims[best], ": ", methods[best], ", with accuracy ",
                            accuracy[best], "."));
    }
    if (entries[i].dims != entries[best].dims || entries[i].right > entries[best].right) best = i;
    methods[i] = entries[i].method;
    dims[i] = entries[i].dims;
    accuracy[i] = std::round(entries[i].right / rows * 1e4) / 1e4;
    seconds[i] = std::round(entries[i].seconds / folds * 1e4) / 1e4;
  }
  return table;
}

}  // namespace

std::vector<int32_t> VoteOfNearest(const Rows& known, MatrixView queries, const RunContext& run) {
  const int k = static_cast<int>(std::min<int64_t>(kVoters, known.size()));
  const Neighbors found =
      WinnerIndex(known.values, Metric::kEuclidean, queries.rows).Find(queries, k, run);
  std::vector<int32_t> votes(queries.rows, kNoClass);
  for (int64_t i = 0; i < queries.rows; ++i) {
    if (found.units[i][0] < 0) continue;
    const auto label = [&](int32_t row) { return known.labels[row]; };
    const auto support = [&](int32_t row) {
      return std::ranges::count(found.units[i], label(row), label);
    };
    votes[i] = label(*std::ranges::max_element(found.units[i], {}, support));
  }
  return votes;
}

StatusOr<v1::Table> Compare(const v1::CompareSpec& spec, const Fit& fit) {
  if (!fit.rows.weights.empty()) return Invalid("compare takes no row weights");
  const int folds = spec.has_folds() ? spec.folds() : 3;
  Random random(fit.spec().seed());
  const std::vector<int64_t> sample = Sample(fit.rows.size(), kMostRows, fit.spec().seed());
  std::vector<int64_t> rows;
  for (const int64_t i : Shuffled(std::ssize(sample), random)) {
    const bool empty =
        std::ranges::all_of(fit.rows.values[sample[i]], [](float v) { return std::isnan(v); });
    if (fit.rows.labels[sample[i]] != kNoClass && !empty) rows.push_back(sample[i]);
  }
  std::ranges::stable_sort(rows, {}, [&](int64_t row) { return fit.rows.labels[row]; });
  if (std::ssize(rows) < std::max(2 * folds, 10)) {
    return Invalid("compare needs at least ", std::max(2 * folds, 10),
                   " labelled rows, but there are ", rows.size());
  }
  RETURN_IF_ERROR(
      fit.run.Fits(16.0 * static_cast<double>(std::ssize(rows) * fit.rows.width()), "compare"));
  if (fit.rows.size() > kMostRows)
    fit.summary().add_notes(Cat("Compared on a sample of ", rows.size(), " rows."));
  std::vector<Entry> entries = Entries(spec, static_cast<int>(fit.rows.width()), fit.summary());
  if (entries.size() == 1)
    return Invalid("--dims must be below the number of features, ", fit.rows.width());

  std::atomic<int64_t> done = 0;
  for (int i = 0; i < folds; ++i) {
    const Fold fold = MakeFold(rows, i, folds, fit);
    RETURN_IF_ERROR(fit.run.TryParallel(std::ssize(entries), [&](int64_t entry) {
      RETURN_IF_ERROR(Score(fold, fit, entries[entry]));
      return fit.run.Report(
          {.phase = "comparing", .step = ++done, .total = folds * std::ssize(entries)});
    }));
  }
  return Tabulate(entries, static_cast<double>(rows.size()), folds, fit.summary());
}

}  // namespace somkit
