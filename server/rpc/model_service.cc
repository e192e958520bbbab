#include "core/model/exchange.h"
#include "core/model/messages.h"
#include "core/report/report.h"
#include "server/rpc/services.h"

namespace somkit {
namespace {

using grpc::ServerContext;
using FileWriter = grpc::ServerWriter<v1::FileChunk>;

Status SendFile(const std::string& bytes, FileWriter& writer) {
  for (size_t at = 0; at < bytes.size(); at += kChunkBytes) {
    v1::FileChunk chunk;
    chunk.set_data(bytes.substr(at, kChunkBytes));
    RETURN_IF_ERROR(Sent(writer.Write(chunk)));
  }
  return OkStatus();
}

class ModelService : public v1::ModelService::Service {
 public:
  explicit ModelService(const Backend& backend)
      : backend_(backend), gate_(backend.gate), models_(backend.store.models()) {}

  grpc::Status GetModel(ServerContext* context, const v1::GetModelRequest* request,
                        v1::Model* response) override {
    return gate_.Answer(*context, __func__, Access::kRead, *response, [&]() -> StatusOr<v1::Model> {
      ASSIGN_OR_RETURN(const ModelRef ref, ModelRef::Parse(request->model()));
      return models_.Get(ref);
    });
  }

  grpc::Status ListModels(ServerContext* context, const v1::ListModelsRequest* request,
                          v1::ListModelsResponse* response) override {
    return gate_.Answer(*context, __func__, Access::kRead, *response,
                        [&]() -> StatusOr<v1::ListModelsResponse> {
                          ASSIGN_OR_RETURN(const Page page, PageOf(*request));
                          if (request->name().empty()) return models_.List(std::nullopt, page);
                          ASSIGN_OR_RETURN(const Id name, Id::Parse(request->name(), "model name"));
                          return models_.List(name, page);
                        });
  }

  grpc::Status DeleteModel(ServerContext* context, const v1::DeleteModelRequest* request,
                           google::protobuf::Empty* /*response*/) override {
    return gate_.Run(*context, __func__, Access::kWrite, [&]() -> Status {
      ASSIGN_OR_RETURN(const ModelRef ref, ModelRef::Parse(request->model()));
      return models_.Delete(ref, request->all());
    });
  }

  grpc::Status RestoreModel(ServerContext* context, const v1::RestoreModelRequest* request,
                            v1::Model* response) override {
    return gate_.Answer(*context, __func__, Access::kWrite, *response,
                        [&]() -> StatusOr<v1::Model> {
                          ASSIGN_OR_RETURN(const ModelRef ref, ModelRef::Parse(request->model()));
                          return models_.Restore(ref);
                        });
  }

  grpc::Status ExportModel(ServerContext* context, const v1::ExportModelRequest* request,
                           FileWriter* writer) override {
    return gate_.Run(*context, __func__, Access::kRead, [&]() -> Status {
      ASSIGN_OR_RETURN(const Served served, backend_.store.LoadModel(request->model()));
      RETURN_IF_ERROR(backend_.RunFor(*context).Fits(
          16.0 * static_cast<double>(served.model->stored().ByteSizeLong()),
          "exporting the model"));
      ASSIGN_OR_RETURN(const std::string bytes,
                       somkit::ExportModel(served.model->stored(), request->format()));
      return SendFile(bytes, *writer);
    });
  }

  grpc::Status ImportModel(ServerContext* context,
                           grpc::ServerReader<v1::ImportModelRequest>* reader,
                           v1::Model* response) override {
    return gate_.Answer(
        *context, __func__, Access::kWrite, *response, [&]() -> StatusOr<v1::Model> {
          v1::ImportModelRequest request;
          ASSIGN_OR_RETURN(bool more, ReadNext(*context, *reader, request));
          ASSIGN_OR_RETURN(const Id name, Id::ParseOrFresh(request.name(), "model name", "model"));
          const v1::ModelFormat format = request.format();
          std::string bytes;
          while (more) {
            RETURN_IF_ERROR(backend_.RunFor(*context).Fits(
                8.0 * static_cast<double>(bytes.size() + request.data().size()),
                "importing the model"));
            bytes += request.data();
            ASSIGN_OR_RETURN(more, ReadNext(*context, *reader, request));
          }
          ASSIGN_OR_RETURN(const v1::StoredModel stored,
                           somkit::ImportModel(std::move(bytes), format));
          return models_.Add(name, stored);
        });
  }

  grpc::Status RenderReport(ServerContext* context, const v1::RenderReportRequest* request,
                            FileWriter* writer) override {
    return gate_.Run(*context, __func__, Access::kRead, [&]() -> Status {
      ASSIGN_OR_RETURN(const std::string page,
                       request->has_job()
                           ? JobReport(*context, *request)
                           : ModelReport(*context, request->model(), request->dataset()));
      return SendFile(page, *writer);
    });
  }

 private:
  StatusOr<std::string> ModelReport(const ServerContext& context, const std::string& model,
                                    const std::string& dataset) const {
    ASSIGN_OR_RETURN(const Served served, backend_.store.LoadModel(model));
    ASSIGN_OR_RETURN(const TableSource data,
                     dataset.empty() ? TableSource() : backend_.store.OpenDataset(dataset));
    return ReportOnModel(served.version, *served.model, dataset.empty() ? nullptr : &data,
                         backend_.RunFor(context));
  }

  StatusOr<std::string> JobReport(const ServerContext& context,
                                  const v1::RenderReportRequest& request) const {
    ASSIGN_OR_RETURN(const Id id, Id::Parse(request.job(), "job id"));
    ASSIGN_OR_RETURN(const v1::Job job, backend_.store.jobs().Get(id));
    if (job.state() != v1::JOB_STATE_SUCCEEDED)
      return absl::FailedPreconditionError(
          Cat(job.id(), " is ", StateOf(job), ", so it has no report"));
    if (!job.model().empty()) return ModelReport(context, job.model(), request.dataset());
    if (!request.dataset().empty()) return Invalid("a study's report takes no rows");
    ASSIGN_OR_RETURN(const TableSource result,
                     job.has_result() ? backend_.store.jobs().OpenResult(id) : TableSource());
    return ReportOnStudy(job, result);
  }

  const Backend& backend_;
  const Gate& gate_;
  Models& models_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeModelService(const Backend& backend) {
  return std::make_unique<ModelService>(backend);
}

}  // namespace somkit
