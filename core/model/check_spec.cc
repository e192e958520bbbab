#include <cmath>

#include "core/model/job.h"
#include "core/model/messages.h"
#include "core/som/plan.h"

namespace somkit {
namespace {

using google::protobuf::FieldDescriptor;

// Proto3 lets any number through as an enum value, and any unknown field through as bytes.
Status CheckKnown(const google::protobuf::Message& message) {
  const auto& reflection = *message.GetReflection();
  if (!reflection.GetUnknownFields(message).empty()) {
    return Invalid(message.GetDescriptor()->name(),
                   " has an option that this server does not know");
  }
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    if (field->type() == FieldDescriptor::TYPE_MESSAGE) {
      RETURN_IF_ERROR(CheckKnown(reflection.GetMessage(message, field)));
    } else if (field->type() == FieldDescriptor::TYPE_ENUM) {
      const int value = reflection.GetEnumValue(message, field);
      if (field->enum_type()->FindValueByNumber(value) == nullptr) {
        return Invalid(value, " is not a known ", field->name());
      }
    }
  }
  return OkStatus();
}

Status CheckRange(const char* name, bool set, double value, double least, double most) {
  if (!set || (value >= least && value <= most)) return OkStatus();
  return Invalid(name, " must be from ", FormatNumber(least), " to ", FormatNumber(most), ", not ",
                 value);
}

Status NeedsLabel(const v1::JobSpec& spec) {
  if (!spec.data().label().empty()) return OkStatus();
  return Invalid(KindOf(spec), " needs the column that holds the classes: add --label COLUMN");
}

Status CheckLvq(const v1::LvqSpec& lvq, const Limits& limits) {
  if (lvq.prototypes() > limits.units) {
    return absl::ResourceExhaustedError(Cat(lvq.prototypes(), " prototypes exceed the limit of ",
                                            limits.units, " units (--max-units)"));
  }
  RETURN_IF_ERROR(CheckRange("prototypes", lvq.has_prototypes(), lvq.prototypes(), 2, 1e9));
  RETURN_IF_ERROR(CheckRange("the rate", lvq.has_rate(), lvq.rate(), 0, 1));
  RETURN_IF_ERROR(CheckRange("the window", lvq.has_window(), lvq.window(), 0, 1));
  return CheckRange("epsilon", lvq.has_epsilon(), lvq.epsilon(), 0, 1);
}

Status CheckWsom(const v1::WsomSpec& wsom, const Limits& limits) {
  v1::SomSpec som = wsom.som();
  const v1::Mode mode =
      wsom.variant() == v1::WSOM_VARIANT_GRADIENT ? v1::MODE_ONLINE : v1::MODE_BATCH;
  if (som.mode() != v1::MODE_UNSPECIFIED && som.mode() != mode) {
    return Invalid("WSOM's entropy variant trains in batch mode, and its gradient variant online");
  }
  if (som.distance() > v1::DISTANCE_EUCLIDEAN) return Invalid("WSOM's distance is Euclidean");
  som.set_mode(mode);
  return CheckSomSpec(som, limits);
}

Status CheckReducer(const v1::ReducerSpec& reducer, bool has_layers) {
  if (reducer.has_hidden() && !has_layers) return Invalid("only afn and sammon have hidden units");
  RETURN_IF_ERROR(CheckRange("dims", reducer.has_dims(), reducer.dims(), 1, 1024));
  return CheckRange("hidden units", reducer.has_hidden(), reducer.hidden(), 1, 4096);
}

Status CheckTask(const v1::JobSpec& spec, const Limits& limits) {
  switch (spec.task_case()) {
    case v1::JobSpec::kSom:
      return CheckSomSpec(spec.som(), limits);
    case v1::JobSpec::kLvq:
      RETURN_IF_ERROR(NeedsLabel(spec));
      return CheckLvq(spec.lvq(), limits);
    case v1::JobSpec::kWsom:
      return CheckWsom(spec.wsom(), limits);
    case v1::JobSpec::kPca:
      return CheckReducer(spec.pca(), false);
    case v1::JobSpec::kAfn:
      return CheckReducer(spec.afn(), true);
    case v1::JobSpec::kSammon:
      return CheckReducer(spec.sammon(), true);
    case v1::JobSpec::kMds:
      return CheckReducer(spec.mds(), false);
    case v1::JobSpec::kEvaluate:
      return spec.model().empty() ? Invalid("evaluate needs a model") : OkStatus();
    case v1::JobSpec::kCompare:
      RETURN_IF_ERROR(NeedsLabel(spec));
      RETURN_IF_ERROR(CheckRange("the number of dims", true, spec.compare().dims_size(), 0, 64));
      for (const int dims : spec.compare().dims())
        RETURN_IF_ERROR(CheckRange("dims", true, dims, 1, 1024));
      return CheckRange("folds", spec.compare().has_folds(), spec.compare().folds(), 2, 100);
    case v1::JobSpec::kRelevance:
      RETURN_IF_ERROR(
          CheckRange("runs", spec.relevance().has_runs(), spec.relevance().runs(), 1, 1000));
      return spec.relevance().method() == v1::RELEVANCE_METHOD_WSOM
                 ? CheckWsom(spec.relevance().map(), limits)
                 : CheckSomSpec(spec.relevance().map().som(), limits);
    case v1::JobSpec::kCluster:
      return CheckRange("clusters", spec.cluster().has_clusters(), spec.cluster().clusters(), 1,
                        80);
    case v1::JobSpec::kStability:
      RETURN_IF_ERROR(
          CheckRange("runs", spec.stability().has_runs(), spec.stability().runs(), 2, 100));
      if (spec.stability().has_wsom()) return CheckWsom(spec.stability().wsom(), limits);
      return spec.stability().has_som() ? CheckSomSpec(spec.stability().som(), limits)
                                        : Invalid("stability needs a cost: som or wsom");
    default:
      return Invalid("the job has no task, such as som or lvq");
  }
}

}  // namespace

Status CheckSpec(const v1::JobSpec& spec, const Limits& limits) {
  RETURN_IF_ERROR(CheckKnown(spec));
  RETURN_IF_ERROR(CheckRange("epochs", spec.has_epochs(), spec.epochs(), 1, 1e6));
  RETURN_IF_ERROR(CheckRange("threads", spec.has_threads(), spec.threads(), 1, 4096));
  RETURN_IF_ERROR(
      CheckRange("the asinh cofactor", spec.data().has_asinh(), spec.data().asinh(), 1e-9, 1e12));
  RETURN_IF_ERROR(
      CheckRange("the number of gap markers", true, spec.data().missing_size(), 0, 100));
  RETURN_IF_ERROR(CheckTask(spec, limits));
  RETURN_IF_ERROR(
      CheckRange("workers (--max-workers)", spec.has_workers(), spec.workers(), 1, limits.workers));
  if (spec.has_workers() && (!spec.has_som() || spec.som().mode() == v1::MODE_ONLINE))
    return Invalid("only a batch map can have workers");

  const bool map = spec.has_som() || spec.has_wsom();
  if (!spec.init_dataset().empty() && (!map || !spec.init_model().empty())) {
    return Invalid("only a map starts from a given codebook, and then not from a model too");
  }
  if (!spec.init_model().empty() && !map && !spec.has_lvq()) {
    return Invalid("only maps and LVQ start from a model");
  }
  if (!spec.model().empty() && !spec.has_evaluate()) {
    return Invalid("`model` is what evaluate measures; a new model's name is `model_name`");
  }
  const v1::DataOptions& data = spec.data();
  const int inputs = static_cast<int>(!spec.init_model().empty()) +
                     static_cast<int>(!spec.after_model().empty()) +
                     static_cast<int>(spec.has_evaluate());
  if (inputs > 1)
    return Invalid("a model brings its own reducer, so --after cannot be added to it");
  const bool scales = data.scale() != v1::SCALE_UNSPECIFIED && spec.after_model().empty();
  if (inputs > 0 && (scales || data.columns_size() + data.exclude_size() > 0 || data.has_asinh())) {
    return Invalid(
        "the model named already fixes the columns and their scaling; drop --columns, "
        "--exclude, --scale and --asinh");
  }
  return OkStatus();
}

}  // namespace somkit
