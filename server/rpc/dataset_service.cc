#include "server/rpc/services.h"

namespace somkit {
namespace {

using grpc::ServerContext;

class DatasetService : public v1::DatasetService::Service {
 public:
  explicit DatasetService(const Backend& backend)
      : gate_(backend.gate), datasets_(backend.store.datasets()) {}

  grpc::Status UploadDataset(ServerContext* context,
                             grpc::ServerReader<v1::UploadDatasetRequest>* reader,
                             v1::Dataset* response) override {
    return gate_.Answer(
        *context, __func__, Access::kWrite, *response, [&]() -> StatusOr<v1::Dataset> {
          v1::UploadDatasetRequest request;
          ASSIGN_OR_RETURN(bool more, ReadNext(*context, *reader, request));
          ASSIGN_OR_RETURN(const Id id, Id::ParseOrFresh(request.id(), "dataset id", "data"));
          return datasets_.Add(id, request.temporary(), [&](const ChunkSink& sink) -> Status {
            while (more) {
              if (request.has_rows()) RETURN_IF_ERROR(sink(std::move(*request.mutable_rows())));
              ASSIGN_OR_RETURN(more, ReadNext(*context, *reader, request));
            }
            return OkStatus();
          });
        });
  }

  grpc::Status GetDataset(ServerContext* context, const v1::GetDatasetRequest* request,
                          v1::Dataset* response) override {
    return gate_.Answer(*context, __func__, Access::kRead, *response,
                        [&]() -> StatusOr<v1::Dataset> {
                          ASSIGN_OR_RETURN(const Id id, Id::Parse(request->id(), "dataset id"));
                          return datasets_.Get(id);
                        });
  }

  grpc::Status ListDatasets(ServerContext* context, const v1::ListDatasetsRequest* request,
                            v1::ListDatasetsResponse* response) override {
    return gate_.Answer(*context, __func__, Access::kRead, *response,
                        [&]() -> StatusOr<v1::ListDatasetsResponse> {
                          ASSIGN_OR_RETURN(const Page page, PageOf(*request));
                          return datasets_.List(page);
                        });
  }

  grpc::Status DeleteDataset(ServerContext* context, const v1::DeleteDatasetRequest* request,
                             google::protobuf::Empty* /*response*/) override {
    return gate_.Run(*context, __func__, Access::kWrite, [&]() -> Status {
      ASSIGN_OR_RETURN(const Id id, Id::Parse(request->id(), "dataset id"));
      return datasets_.Delete(id);
    });
  }

 private:
  const Gate& gate_;
  Datasets& datasets_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeDatasetService(const Backend& backend) {
  return std::make_unique<DatasetService>(backend);
}

}  // namespace somkit
