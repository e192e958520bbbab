#include "core/model/exchange.h"

#include <google/protobuf/util/json_util.h>

#include "absl/strings/match.h"
#include "core/formats/codebook_text.h"
#include "core/formats/csv_writer.h"
#include "core/model/messages.h"
#include "core/model/model.h"
#include "core/table/schema.h"

namespace somkit {
namespace {

// The comment that holds, as JSON, all of the model that .cod and .wts have no place for.
constexpr Text kRestComment = "somkit ";

// A codebook in the data's own units, or PCA's loadings: one row per unit or component.
StatusOr<std::string> ToCsv(const v1::StoredModel& model) {
  const bool loadings = model.has_network() && model.network().layers().empty();
  if (!model.has_codebook() && !loadings) {
    return absl::FailedPreconditionError(
        Cat("a ", KindOf(model.spec()), " model has no codebook; export it as --format somkit"));
  }
  const Matrix axes = Transposed(ViewOf(model.network().linear().weights()));
  const MatrixView vectors = loadings ? axes.view() : ViewOf(model.codebook().vectors());
  const Encoder encoder(model.schema());
  v1::Table table;
  for (int f = 0; f < encoder.width(); ++f) {
    const std::span<double> column =
        AddDoubles(table, FeatureName(model.schema().features(f)), vectors.rows);
    for (int64_t i = 0; i < vectors.rows; ++i)
      column[i] = loadings ? vectors[i][f] : encoder.Raw(f, vectors[i][f]);
  }
  ASSIGN_OR_RETURN(const TableView view, TableView::Of(table));
  return CsvHeader(view) + CsvRows(view, 0, view.rows());
}

StatusOr<CodebookText> ToText(const v1::StoredModel& model, bool maps_only) {
  const v1::Codebook& codebook = model.codebook();
  if (!model.has_codebook() || model.has_upstream() || codebook.som().map_size() > 2 ||
      (maps_only && !codebook.has_som())) {
    return absl::FailedPreconditionError(
        Cat("this format holds maps of 1 or 2 axes", maps_only ? "" : " and LVQ codebooks",
            ", trained on raw columns; export this model as --format somkit"));
  }
  CodebookText text{.vectors = Matrix(ViewOf(codebook.vectors()))};
  if (codebook.has_som()) text.som = codebook.som();
  for (const v1::Feature& feature : model.schema().features())
    text.names.push_back(FeatureName(feature));
  for (const int label : codebook.labels()) text.labels.push_back(model.classes(label));
  v1::StoredModel rest = model;
  rest.mutable_codebook()->clear_vectors();
  std::string json;
  if (!google::protobuf::util::MessageToJsonString(rest, &json).ok())
    return absl::InternalError("cannot write the model as JSON");
  text.comments = {
      "The vectors are scaled: (value - center) / scale, as the next line gives for each feature.",
      Cat(kRestComment, json)};
  return text;
}

// A foreign codebook is unscaled, and has no distances from which to tell novelty.
StatusOr<v1::StoredModel> FromForeign(CodebookText text) {
  v1::StoredModel model;
  const bool named = !text.names.empty();
  for (int64_t f = 1; !named && f <= text.vectors.width(); ++f) text.names.push_back(Cat("f", f));
  *model.mutable_schema() = IdentitySchema(text.names);
  model.mutable_schema()->set_positional(!named);
  model.mutable_spec()->mutable_data()->set_scale(v1::SCALE_NONE);
  model.mutable_summary()->set_features(static_cast<int>(text.vectors.width()));
  model.mutable_summary()->add_notes(
      "Imported: the features are unscaled, and novelty is not known.");
  v1::Codebook& codebook = *model.mutable_codebook();
  if (text.som) {
    *codebook.mutable_som() = *model.mutable_spec()->mutable_som() = *text.som;
  } else {
    model.mutable_spec()->mutable_lvq()->set_prototypes(static_cast<int>(text.vectors.rows()));
  }
  std::vector<std::string> classes = text.labels;
  std::ranges::sort(classes, NaturalLess);
  classes.erase(std::ranges::unique(classes).begin(), classes.end());
  if (!text.som && (classes.empty() || classes[0].empty() || std::ranges::count(classes, "") > 0)) {
    return Invalid("the codebook has neither a map's shape nor a label on every row");
  }
  if (classes.empty() || classes == std::vector<std::string>{""}) return model;
  // A unit without a label answers with a gap.
  model.mutable_classes()->Add(classes.begin(), classes.end());
  for (const std::string& label : text.labels) {
    codebook.add_labels(
        static_cast<int>(std::ranges::lower_bound(classes, label, NaturalLess) - classes.begin()));
    if (text.som) codebook.add_confidences(label.empty() ? 0 : 0.5);
  }
  return model;
}

StatusOr<v1::StoredModel> FromText(const CodebookText& text) {
  const auto rest = std::ranges::find_if(text.comments, [](Text comment) {
    return absl::StartsWith(comment, Cat(kRestComment, "{"));
  });
  v1::StoredModel model;
  if (rest == text.comments.end()) {
    ASSIGN_OR_RETURN(model, FromForeign(text));
  } else if (!google::protobuf::util::JsonStringToMessage(rest->substr(kRestComment.size()), &model)
                  .ok()) {
    return Invalid("the comment in which somkit recorded the scaling is damaged");
  }
  *model.mutable_codebook()->mutable_vectors() = ToMessage(text.vectors);
  return model;
}

}  // namespace

StatusOr<std::string> ExportModel(const v1::StoredModel& model, v1::ModelFormat format) {
  if (format == v1::MODEL_FORMAT_UNSPECIFIED || format == v1::MODEL_FORMAT_SOMKIT)
    return EncodeModel(model);
  if (format == v1::MODEL_FORMAT_CSV) return ToCsv(model);
  if (!v1::ModelFormat_IsValid(format)) return Invalid(format, " is not a known format");
  ASSIGN_OR_RETURN(const CodebookText text,
                   ToText(model, /*maps_only=*/format == v1::MODEL_FORMAT_WTS));
  return format == v1::MODEL_FORMAT_COD ? WriteCod(text) : WriteWts(text);
}

StatusOr<v1::StoredModel> ImportModel(std::string bytes, v1::ModelFormat format) {
  if (format == v1::MODEL_FORMAT_UNSPECIFIED || format == v1::MODEL_FORMAT_SOMKIT) {
    StatusOr<v1::StoredModel> model = DecodeModel(bytes);
    return model.ok() ? model : Invalid("cannot import the model: ", model.status().message());
  }
  if (format != v1::MODEL_FORMAT_COD && format != v1::MODEL_FORMAT_WTS) {
    return Invalid(
        "only the formats somkit, cod and wts can be imported; start from a CSV codebook with "
        "train som --init");
  }
  ASSIGN_OR_RETURN(Input input, Input::Of("the codebook", std::move(bytes)).AsText(""));
  ASSIGN_OR_RETURN(const CodebookText text,
                   format == v1::MODEL_FORMAT_COD ? ReadCod(input) : ReadWts(input));
  return FromText(text);
}

}  // namespace somkit
