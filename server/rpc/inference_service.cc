#include "server/rpc/services.h"

namespace somkit {
namespace {

using grpc::ServerContext;
using Stream = grpc::ServerReaderWriter<v1::PredictResponse, v1::PredictRequest>;
using Question = StatusOr<v1::Table> (Model::*)(const TableView&, const v1::PredictRequest&,
                                                const RunContext&) const;

// Asking whether the client has gone costs more than answering this many rows.
constexpr int64_t kFewRows = 16;

// Sends answers in pieces, and holds the last one back until it knows whether more follow.
class Replier {
 public:
  Replier(Stream& stream, const std::string& version) : stream_(stream) {
    response_.set_model(version);
  }

  Status Add(v1::Table answers) {
    return SendInChunks(std::move(answers), [&](v1::Table piece) {
      if (response_.has_rows()) RETURN_IF_ERROR(Send(/*partial=*/true));
      *response_.mutable_rows() = std::move(piece);
      return OkStatus();
    });
  }
  Status Finish() { return Send(/*partial=*/false); }

 private:
  Status Send(bool partial) {
    response_.set_partial(partial);
    return Sent(stream_.Write(response_));
  }

  Stream& stream_;
  v1::PredictResponse response_;
};

class InferenceService : public v1::InferenceService::Service {
 public:
  explicit InferenceService(const Backend& backend) : backend_(backend) {}

  grpc::Status Project(ServerContext* context, const v1::PredictRequest* request,
                       v1::PredictResponse* response) override {
    return backend_.gate.Run(*context, __func__, Access::kRead,
                             [&] { return Once(*context, &Model::Project, *request, *response); });
  }
  grpc::Status Classify(ServerContext* context, const v1::PredictRequest* request,
                        v1::PredictResponse* response) override {
    return backend_.gate.Run(*context, __func__, Access::kRead,
                             [&] { return Once(*context, &Model::Classify, *request, *response); });
  }
  grpc::Status StreamProject(ServerContext* context, Stream* stream) override {
    return backend_.gate.Run(*context, __func__, Access::kRead,
                             [&] { return Streamed(*context, &Model::Project, *stream); });
  }
  grpc::Status StreamClassify(ServerContext* context, Stream* stream) override {
    return backend_.gate.Run(*context, __func__, Access::kRead,
                             [&] { return Streamed(*context, &Model::Classify, *stream); });
  }

 private:
  StatusOr<v1::Table> Ask(const ServerContext& context, const Model& model, Question question,
                          const TableView& rows, const v1::PredictRequest& request) const {
    return (model.*question)(
        rows, request,
        rows.rows() > kFewRows ? backend_.RunFor(context) : RunContext{.limits = backend_.limits});
  }

  Status Once(const ServerContext& context, Question question, const v1::PredictRequest& request,
              v1::PredictResponse& response) const {
    if (!request.dataset().empty())
      return Invalid("a stored dataset is answered by the streaming calls");
    ASSIGN_OR_RETURN(Served served, backend_.store.LoadModel(request.model()));
    ASSIGN_OR_RETURN(const TableView rows, TableView::Of(request.rows()));
    ASSIGN_OR_RETURN(*response.mutable_rows(),
                     Ask(context, *served.model, question, rows, request));
    response.set_model(std::move(served.version));
    return OkStatus();
  }

  Status Streamed(const ServerContext& context, Question question, Stream& stream) const {
    v1::PredictRequest request;
    ASSIGN_OR_RETURN(bool more, ReadNext(context, stream, request));
    if (!more) return OkStatus();
    const std::string name = request.model();
    ASSIGN_OR_RETURN(const Served served, backend_.store.LoadModel(name));
    int64_t answered = 0;
    while (more) {
      if (!request.model().empty() && request.model() != name)
        return Invalid("a stream is answered by one model, here ", name);
      Replier replier(stream, served.version);
      const auto answer = [&](const TableView& rows) -> Status {
        ASSIGN_OR_RETURN(v1::Table answers, Ask(context, *served.model, question, rows, request));
        answered += rows.rows();
        return replier.Add(std::move(answers));
      };
      RETURN_IF_ERROR(ForEachChunk(request, answered, answer));
      RETURN_IF_ERROR(replier.Finish());
      ASSIGN_OR_RETURN(more, ReadNext(context, stream, request));
    }
    return OkStatus();
  }

  // A request with neither rows nor a dataset only names the model.
  Status ForEachChunk(const v1::PredictRequest& request, int64_t first_row,
                      const std::function<Status(const TableView&)>& use) const {
    if (request.has_rows()) {
      if (!request.dataset().empty()) return Invalid("a request has rows or a dataset, not both");
      ASSIGN_OR_RETURN(const TableView rows, TableView::Of(request.rows(), first_row));
      return use(rows);
    }
    if (request.dataset().empty()) return OkStatus();
    ASSIGN_OR_RETURN(const TableSource source, backend_.store.OpenDataset(request.dataset()));
    for (int64_t chunk = 0; chunk < source.chunks(); ++chunk)
      RETURN_IF_ERROR(source.With(chunk, use));
    return OkStatus();
  }

  const Backend& backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeInferenceService(const Backend& backend) {
  return std::make_unique<InferenceService>(backend);
}

}  // namespace somkit
