#include "core/model/model.h"

#include "core/base/record.h"
#include "core/model/codebook.h"
#include "core/model/validate.h"
#include "core/reduce/reducer.h"

namespace somkit {
namespace {

constexpr Text kMagic = "SOMKITM1";

Status CopyColumns(const TableView& rows, std::span<const std::string> names, v1::Table& answers) {
  ASSIGN_OR_RETURN(const std::vector<int> columns, rows.Find(names));
  for (size_t i = 0; i < columns.size(); ++i) {
    v1::Column& copy = *answers.add_columns() = rows.CopyColumn(columns[i], 0, rows.rows());
    copy.set_name(names[i]);
  }
  return OkStatus();
}

}  // namespace

std::unique_ptr<Predictor> MakePredictor(const v1::StoredModel& model) {
  return model.has_codebook() ? MakeCodebookPredictor(model) : MakeReducer(model);
}

void AddCoordinates(MatrixView coordinates, v1::Table& answers) {
  for (int64_t j = 0; j < coordinates.width; ++j) {
    const std::span<float> column =
        AddFloats(answers, "c" + std::to_string(j + 1), coordinates.rows);
    for (int64_t i = 0; i < coordinates.rows; ++i) column[i] = coordinates[i][j];
  }
}

Model::Model(v1::StoredModel stored)
    : stored_(std::move(stored)), encoder_(stored_.schema()), predictor_(MakePredictor(stored_)) {
  if (stored_.has_upstream()) upstream_.reset(new Model(stored_.upstream()));
}

StatusOr<std::shared_ptr<const Model>> Model::Load(v1::StoredModel stored) {
  RETURN_IF_ERROR(Validate(stored));
  return std::shared_ptr<const Model>(new Model(std::move(stored)));
}

Status Model::Ask(const TableView& rows, const v1::PredictRequest& request, const RunContext& run,
                  Answer answer, v1::Table& answers) const {
  v1::Table reduced;
  TableView view = rows;
  if (upstream_) {
    ASSIGN_OR_RETURN(reduced, upstream_->Coordinates(rows, run));
    ASSIGN_OR_RETURN(view, TableView::Of(reduced, rows.first_row()));
  }
  ASSIGN_OR_RETURN(const std::vector<int> binding, encoder_.Bind(view));
  const double cells =
      static_cast<double>(view.rows()) * (encoder_.width() + request.keep_size() + 16);
  RETURN_IF_ERROR(run.Fits(16 * cells, "answering so many rows at once"));
  Matrix scaled(view.rows(), encoder_.width());
  const int64_t block = 8 * RowsPerRead(encoder_.width());
  RETURN_IF_ERROR(run.TryParallel(CeilDiv(view.rows(), block), [&](int64_t i) {
    return encoder_.Encode(view, binding, i * block, std::min(view.rows(), (i + 1) * block),
                           scaled[i * block].data());
  }));
  return answer({scaled, view, binding, encoder_, request}, answers);
}

StatusOr<v1::Table> Model::Respond(const TableView& rows, const v1::PredictRequest& request,
                                   const RunContext& run, Answer answer) const {
  if (request.keep_size() > rows.width())
    return Invalid("more columns are to be kept than the rows have");
  v1::Table answers;
  RETURN_IF_ERROR(
      CopyColumns(rows, std::vector(request.keep().begin(), request.keep().end()), answers));
  RETURN_IF_ERROR(Ask(rows, request, run, answer, answers));
  return answers;
}

StatusOr<v1::Table> Model::Project(const TableView& rows, const v1::PredictRequest& request,
                                   const RunContext& run) const {
  if (request.explain() < 0) return Invalid("the number of causes must be 0 or more");
  if ((request.impute() || request.explain() > 0) && (upstream_ || !stored_.has_codebook())) {
    return absl::FailedPreconditionError(
        "--impute and --explain need a map or LVQ model that was trained on raw columns");
  }
  return Respond(rows, request, run, [&](const Query& query, v1::Table& answers) {
    return predictor_->Project(query, run, answers);
  });
}

StatusOr<v1::Table> Model::Classify(const TableView& rows, const v1::PredictRequest& request,
                                    const RunContext& run) const {
  if (request.impute() || request.explain() != 0)
    return Invalid("impute and explain belong to Project");
  return Respond(rows, request, run, [&](const Query& query, v1::Table& answers) {
    return predictor_->Classify(query.rows, run, answers);
  });
}

StatusOr<v1::Table> Model::Coordinates(const TableView& rows, const RunContext& run) const {
  return Respond(rows, {}, run, [&](const Query& query, v1::Table& answers) {
    AddCoordinates(predictor_->Coordinates(query.rows, run), answers);
    return run.Check();
  });
}

TableSource Model::Reduce(const TableSource& source, std::vector<std::string> carried) const {
  std::erase(carried, "");
  const auto read = [this, &source, carried](int64_t chunk) -> StatusOr<v1::Table> {
    v1::Table reduced;
    RETURN_IF_ERROR(source.With(chunk, [&](const TableView& rows) -> Status {
      ASSIGN_OR_RETURN(reduced, Coordinates(rows, {}));
      return CopyColumns(rows, carried, reduced);
    }));
    return reduced;
  };
  return {source.starts, read};
}

v1::Model Describe(const v1::StoredModel& stored) {
  v1::Model model;
  model.set_kind(KindOf(stored.spec()));
  *model.mutable_spec() = stored.spec();
  *model.mutable_summary() = stored.summary();
  const v1::StoredModel* first = &stored;
  while (first->has_upstream()) first = &first->upstream();
  const Encoder encoder(first->schema());
  for (const std::string& name : encoder.names()) {
    if (model.columns_size() < kMostListed) model.add_columns(name);
  }
  for (const std::string& name : stored.classes()) {
    if (model.classes_size() < kMostListed) model.add_classes(name);
  }
  return model;
}

StatusOr<std::string> EncodeModel(const v1::StoredModel& stored) {
  if (stored.ByteSizeLong() >= size_t{1} << 31) {
    return absl::ResourceExhaustedError(
        "the model would exceed the limit of 2 GiB for a model file");
  }
  return std::string(kMagic) + EncodeRecord(stored);
}

StatusOr<v1::StoredModel> DecodeModel(Text bytes) {
  RETURN_IF_ERROR(ConsumeMagic(kMagic, bytes));
  ASSIGN_OR_RETURN(const Record record, NextRecord(bytes));
  v1::StoredModel stored;
  RETURN_IF_ERROR(DecodeRecord(record, stored));
  return stored;
}

}  // namespace somkit
