#include "core/som/ranks.h"

#include "core/model/messages.h"
#include "core/model/model.h"
#include "core/table/prepare.h"

namespace somkit {

StatusOr<TrainedMap> TrainOnRanks(const MapPlan& plan, Tally& tally, const Fit& fit) {
  v1::StoredModel task = ToMessage(fit.run.resume ? *fit.run.resume : Checkpoint{{}, plan.start});
  task.MergeFrom(fit.model);
  ASSIGN_OR_RETURN(Checkpoint last, fit.run.train_on_ranks(task));
  if (std::ssize(last.curve) != plan.epochs || last.codebook.rows() != plan.start.rows()) {
    return absl::AbortedError("the workers ended before the last epoch");
  }
  RETURN_IF_ERROR(
      tally.AddAll(WeightedIndex(last.codebook, MetricOf(plan.spec.distance()), {}), fit.run));
  return TrainedMap{std::move(last.codebook), std::move(last.curve)};
}

StatusOr<TrainedMap> TrainAsRank(const v1::StoredModel& task, const TableSource& data, int rank,
                                 int ranks, RunContext run) {
  v1::DataOptions options;
  options.set_weight(task.spec().data().weight());
  ASSIGN_OR_RETURN(const std::shared_ptr<const Model> upstream,
                   task.has_upstream() ? Model::Load(task.upstream()) : nullptr);
  ASSIGN_OR_RETURN(const Prepared own,
                   PrepareRange(upstream ? upstream->Reduce(data, {options.weight()}) : data,
                                data.rows() * rank / ranks, data.rows() * (rank + 1) / ranks,
                                task.schema(), options, run.Quiet()));
  run.resume = std::make_shared<Checkpoint>(CheckpointOf(task));
  return TrainBatchSom(
      own.rows, {task.spec().som(), task.spec().epochs(), task.spec().seed(), run.resume->codebook},
      nullptr, run);
}

}  // namespace somkit
