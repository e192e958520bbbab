#include "core/model/job.h"

#include <chrono>

#include "core/cluster/fit.h"
#include "core/evaluate/compare.h"
#include "core/evaluate/evaluate.h"
#include "core/lvq/fit.h"
#include "core/reduce/fit.h"
#include "core/relevance/studies.h"
#include "core/relevance/wsom.h"
#include "core/som/fit.h"
#include "core/table/prepare.h"
#include "core/table/schema.h"

namespace somkit {
namespace {

constexpr uint64_t kDefaultSeed = 1;

// A study's table, or nothing.
using Result = StatusOr<std::optional<v1::Table>>;

Result Dispatch(const Fit& fit) {
  const auto trained = [](const Status& status) {
    return status.ok() ? Result(std::nullopt) : status;
  };
  v1::JobSpec& spec = fit.spec();
  switch (spec.task_case()) {
    case v1::JobSpec::kSom:
      return trained(FitSom(*spec.mutable_som(), fit));
    case v1::JobSpec::kLvq:
      return trained(FitLvq(*spec.mutable_lvq(), fit));
    case v1::JobSpec::kWsom:
      return trained(FitWsom(*spec.mutable_wsom(), fit));
    case v1::JobSpec::kPca:
      return trained(FitPca(*spec.mutable_pca(), fit));
    case v1::JobSpec::kAfn:
      return trained(FitAutoencoder(*spec.mutable_afn(), fit));
    case v1::JobSpec::kSammon:
      return trained(FitSammon(*spec.mutable_sammon(), fit));
    case v1::JobSpec::kMds:
      return trained(FitMds(*spec.mutable_mds(), fit));
    case v1::JobSpec::kCompare:
      return Compare(spec.compare(), fit);
    case v1::JobSpec::kRelevance:
      return StudyRelevance(spec.relevance(), fit);
    case v1::JobSpec::kCluster:
      return FitClusters(spec.cluster(), fit);
    case v1::JobSpec::kStability:
      return StudyStability(spec.stability(), fit);
    default:
      return Invalid("the job has no task");
  }
}

// The spec as a model records it: without what does not shape the model.
v1::JobSpec Recorded(v1::JobSpec spec) {
  spec.clear_dataset();
  spec.clear_init_dataset();
  spec.clear_model_name();
  spec.clear_threads();
  spec.clear_workers();
  if (!spec.has_seed()) spec.set_seed(kDefaultSeed);
  return spec;
}

// A stored model fixes the gap markers, so a job that uses one may only repeat them.
Status CheckSameGaps(const v1::DataOptions& data, const Model& model) {
  if (model.upstream() != nullptr) return CheckSameGaps(data, *model.upstream());
  for (const std::string& marker : data.missing()) {
    if (std::ranges::count(model.stored().schema().missing(), marker) == 0) {
      return Invalid("the model named was trained without --missing ", marker);
    }
  }
  return OkStatus();
}

StatusOr<v1::Schema> SchemaFor(const TableSource& data, const Model* fixed, v1::StoredModel& model,
                               const RunContext& run) {
  v1::JobSpec& spec = *model.mutable_spec();
  if (fixed != nullptr) {
    spec.mutable_data()->set_scale(fixed->stored().spec().data().scale());
    return fixed->stored().schema();
  }
  const bool cosine = spec.som().distance() == v1::DISTANCE_COSINE ||
                      spec.stability().som().distance() == v1::DISTANCE_COSINE ||
                      spec.relevance().map().som().distance() == v1::DISTANCE_COSINE;
  if (spec.data().scale() == v1::SCALE_UNSPECIFIED) {
    spec.mutable_data()->set_scale(cosine || model.has_upstream() ? v1::SCALE_NONE
                                                                  : v1::SCALE_ZSCORE);
  }
  v1::DataOptions options = spec.data();
  if (model.has_upstream()) options.clear_missing();
  std::vector<std::string> notes;
  ASSIGN_OR_RETURN(v1::Schema schema, ChooseSchema(data, options, cosine, run, notes));
  model.mutable_summary()->mutable_notes()->Add(notes.begin(), notes.end());
  return schema;
}

StatusOr<Outcome> Run(const v1::JobSpec& spec, const JobInputs& inputs, const RunContext& run) {
  if (inputs.data.rows() == 0) return Invalid("the dataset has no rows");
  const Model* init = inputs.init_model.get();
  for (const Model* input : {init, inputs.after_model.get(), inputs.model.get()}) {
    if (input != nullptr) RETURN_IF_ERROR(CheckSameGaps(spec.data(), *input));
  }
  if (spec.has_evaluate()) return Evaluate(*inputs.model, inputs.data, spec.data(), run);

  v1::StoredModel model;
  *model.mutable_spec() = Recorded(spec);
  const Model* upstream = init != nullptr ? init->upstream() : inputs.after_model.get();
  TableSource data = inputs.data;
  if (upstream != nullptr) {
    const v1::Codebook& codebook = upstream->stored().codebook();
    if (upstream->stored().has_codebook() && !codebook.has_som() && !codebook.has_metric()) {
      return absl::FailedPreconditionError(
          "--after needs a model that gives coordinates, such as pca");
    }
    *model.mutable_upstream() = upstream->stored();
    data = upstream->Reduce(inputs.data, {spec.data().label(), spec.data().weight()});
  }
  RETURN_IF_ERROR(run.Report({.phase = "preparing"}));
  ASSIGN_OR_RETURN(*model.mutable_schema(), SchemaFor(data, init, model, run));
  ASSIGN_OR_RETURN(const Prepared prepared, Prepare(data, model.schema(), spec.data(), run));
  model.mutable_classes()->Add(prepared.classes.begin(), prepared.classes.end());
  model.mutable_summary()->set_rows(prepared.rows.size());
  model.mutable_summary()->set_features(model.schema().features_size());
  Prepared given;
  if (inputs.init_dataset) {
    ASSIGN_OR_RETURN(given, PrepareCodebook(*inputs.init_dataset, model.schema(), run));
  }

  const Fit fit{prepared.rows, model, run, init != nullptr ? &init->stored() : nullptr,
                given.rows.values};
  Outcome outcome;
  ASSIGN_OR_RETURN(outcome.result, Dispatch(fit));
  outcome.summary = model.summary();
  if (model.parameters_case() != v1::StoredModel::PARAMETERS_NOT_SET)
    outcome.model = std::move(model);
  return outcome;
}

}  // namespace

StatusOr<Outcome> RunJob(const v1::JobSpec& spec, const JobInputs& inputs, const RunContext& run) {
  RETURN_IF_ERROR(CheckSpec(spec, run.limits));
  const auto start = std::chrono::steady_clock::now();
  StatusOr<Outcome> outcome = Run(spec, inputs, run);
  // Work that was stopped may have skipped tasks, so whatever it concluded is void.
  RETURN_IF_ERROR(run.Check());
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  if (outcome.ok()) outcome->summary.set_train_seconds(elapsed.count());
  return outcome;
}

}  // namespace somkit
