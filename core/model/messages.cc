#include "core/model/messages.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "core/base/random.h"
#include "core/table/schema.h"

namespace somkit {

v1::StoredModel ToMessage(const Checkpoint& checkpoint) {
  v1::StoredModel stored;
  Assign(stored.mutable_curve(), checkpoint.curve);
  *stored.mutable_codebook()->mutable_vectors() = ToMessage(checkpoint.codebook);
  return stored;
}

Checkpoint CheckpointOf(const v1::StoredModel& stored) {
  return {{stored.curve().begin(), stored.curve().end()},
          Matrix(ViewOf(stored.codebook().vectors()))};
}

void AddFigure(v1::Summary& summary, const std::string& name, double value) {
  v1::Figure& figure = *summary.add_figures();
  figure.set_name(name);
  figure.set_value(value);
}

double FigureOf(const v1::Summary& summary, const std::string& name) {
  const auto found = std::ranges::find(summary.figures(), name, &v1::Figure::name);
  return found == summary.figures().end() ? kGap : found->value();
}

void SetRelevance(const v1::Schema& schema, std::span<const double> relevance,
                  v1::Summary& summary) {
  std::vector<int64_t> order = Iota(std::ssize(relevance));
  std::ranges::stable_sort(order, std::greater(), [&](int64_t f) { return relevance[f]; });
  order.resize(std::min<size_t>(order.size(), kMostListed));
  for (const int64_t f : order) {
    v1::Figure& figure = *summary.add_relevance();
    figure.set_name(FeatureName(schema.features(static_cast<int>(f))));
    figure.set_value(relevance[f]);
  }
}

std::string KindOf(const v1::JobSpec& spec) {
  const auto* field = v1::JobSpec::descriptor()->FindFieldByNumber(spec.task_case());
  return field == nullptr ? "" : field->name();
}

std::string Headline(const v1::JobSpec& spec) {
  const auto map = [](const v1::SomSpec& som, const char* noun) {
    return Cat(som.lattice() == v1::LATTICE_KIND_HEX ? "a hexagonal " : "a rectangular ",
               som.toroid() ? "toroidal " : "", noun, " of ", absl::StrJoin(som.map(), "x"),
               " units");
  };
  const auto reducer = [](const v1::ReducerSpec& own, const char* noun) {
    return Cat(noun, " to ", own.dims(), own.dims() == 1 ? " dimension" : " dimensions");
  };
  if (spec.has_som()) return map(spec.som(), "map");
  if (spec.has_wsom()) return map(spec.wsom().som(), "weighted map");
  if (spec.has_pca()) return reducer(spec.pca(), "PCA");
  if (spec.has_afn()) return reducer(spec.afn(), "an auto-associative network");
  if (spec.has_sammon()) return reducer(spec.sammon(), "a Sammon network");
  if (spec.has_mds()) return reducer(spec.mds(), "MDS");
  if (!spec.has_lvq()) return "a model of clusters";
  const bool known = spec.lvq().variant() > 0 && v1::LvqVariant_IsValid(spec.lvq().variant());
  return Cat(known ? v1::LvqVariant_Name(spec.lvq().variant()).substr(sizeof "LVQ_VARIANT") : "LVQ",
             " with ", spec.lvq().prototypes(), " prototypes");
}

std::string StateOf(const v1::Job& job) {
  return v1::JobState_IsValid(job.state())
             ? absl::AsciiStrToLower(v1::JobState_Name(job.state()).substr(sizeof "JOB_STATE"))
             : "unknown";
}

std::vector<float> MeansOf(const v1::Schema& schema) {
  std::vector<float> means;
  for (const v1::Feature& feature : schema.features())
    means.push_back(static_cast<float>(feature.mean()));
  return means;
}

}  // namespace somkit
