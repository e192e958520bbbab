#include "core/base/random.h"
#include "core/som/neighborhood.h"
#include "core/som/training.h"
#include "core/som/unit_sums.h"
#include "core/table/encoder.h"

namespace somkit {
namespace {

constexpr int64_t kLossRows = 256;

// Each row's winner and each unit's sums, kept up to date from epoch to epoch.
class Assignment {
 public:
  Assignment(const Rows& rows, const MapPlan& plan, std::span<int32_t> winners, Strategy strategy,
             const RunContext& run)
      : rows_(rows),
        distance_(plan.spec.distance()),
        search_(rows.values, plan.start.rows(), MetricOf(distance_), plan.epochs, run, strategy),
        sums_(rows, plan.start.rows(), run),
        winners_(winners),
        loss_rows_(SampleByWeight(rows.size(), rows.weights, kLossRows)) {
    std::ranges::fill(winners_, -1);
  }

  // Over the rows of every process.
  const DoubleMatrix& Sums(const RunContext& run) {
    if (!run.all_reduce) return sums_.totals();
    shared_sums_ = sums_.totals();
    run.AllReduce(shared_sums_.values(), Reduction::kSum);
    return shared_sums_;
  }

  Status Update(MatrixView codebook, const RunContext& run) {
    return Search(codebook, 1, /*distances=*/false, run,
                  [&](int64_t begin, const Neighbors& found) {
                    const std::span<int32_t> before = winners_.subspan(begin, found.units.rows());
                    sums_.Move(begin, before, found.units.values(), run);
                    std::ranges::copy(found.units.values(), before.begin());
                  });
  }

  Status Measure(MatrixView codebook, Tally& tally, const RunContext& run) {
    return Search(codebook, tally.neighbors(), /*distances=*/true, run,
                  [&](int64_t begin, const Neighbors& found) { tally.Add(begin, found); });
  }

  double Loss(MatrixView codebook, const RunContext& run) const {
    std::array<double, 2> totals = {};
    auto& [sum, count] = totals;
    for (const int64_t row : loss_rows_) {
      if (winners_[row] < 0) continue;
      sum += Reported(distance_,
                      Distance(MetricOf(distance_), rows_.values[row], codebook[winners_[row]]));
      ++count;
    }
    run.AllReduce(totals, Reduction::kSum);
    return sum / std::max(count, 1.0);
  }

 private:
  Status Search(MatrixView codebook, int k, bool distances, const RunContext& run,
                absl::FunctionRef<void(int64_t, const Neighbors&)> use) {
    search_.Update(codebook, run);
    for (int64_t begin = 0; begin < rows_.size(); begin += search_.stretch()) {
      const int64_t hints = searched_ ? std::min(search_.stretch(), rows_.size() - begin) : 0;
      const Neighbors found =
          search_.Find(begin, winners_.subspan(begin, hints), k, distances, run);
      RETURN_IF_ERROR(run.Check());
      use(begin, found);
    }
    searched_ = true;
    return run.Check();
  }

  const Rows& rows_;
  v1::Distance distance_;
  RepeatedSearch search_;
  UnitSums sums_;
  DoubleMatrix shared_sums_;
  std::span<int32_t> winners_;
  std::vector<int64_t> loss_rows_;
  bool searched_ = false;
};

}  // namespace

StatusOr<TrainedMap> TrainBatchSom(const Rows& rows, const MapPlan& plan, Tally* tally,
                                   const RunContext& run, Strategy strategy) {
  const Lattice lattice(plan.spec);
  ASSIGN_OR_RETURN(const auto winners, run.Allocate(rows.size() * sizeof(int32_t), 0.1));
  Assignment assignment(rows, plan, std::span(static_cast<int32_t*>(winners.get()), rows.size()),
                        strategy, run);
  DoubleMatrix smoothed;
  TrainedMap map =
      run.resume ? TrainedMap{run.resume->codebook, run.resume->curve} : TrainedMap{plan.start};

  for (auto epoch = static_cast<int>(map.curve.size()); epoch < plan.epochs; ++epoch) {
    RETURN_IF_ERROR(assignment.Update(map.codebook, run));
    map.curve.push_back(assignment.Loss(map.codebook, run));
    Smooth({lattice, plan.spec.neighborhood(), plan.EpochRadius(epoch)}, assignment.Sums(run),
           smoothed, run);
    const Matrix before = plan.spec.distance() == v1::DISTANCE_COSINE ? map.codebook : Matrix();
    SetToMeans(smoothed, map.codebook, run);
    for (int64_t unit = 0; unit < before.rows(); ++unit) {
      if (!Normalize(map.codebook[unit]))
        std::ranges::copy(before[unit], map.codebook[unit].begin());
    }
    RETURN_IF_ERROR(
        run.Report({.step = epoch + 1, .total = plan.epochs, .loss = map.curve.back()}));
    if (run.on_checkpoint) run.on_checkpoint([&] { return Checkpoint{map.curve, map.codebook}; });
  }
  if (tally != nullptr) RETURN_IF_ERROR(assignment.Measure(map.codebook, *tally, run));
  return map;
}

}  // namespace somkit
