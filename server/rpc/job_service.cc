#include "server/rpc/services.h"

namespace somkit {
namespace {

using grpc::ServerContext;

class JobService : public v1::JobService::Service {
 public:
  explicit JobService(const Backend& backend)
      : gate_(backend.gate), store_(backend.store), scheduler_(backend.scheduler) {}

  grpc::Status CreateJob(ServerContext* context, const v1::CreateJobRequest* request,
                         v1::Job* response) override {
    return gate_.Answer(*context, __func__, Access::kWrite, *response,
                        [&] { return scheduler_.Create(*request); });
  }

  grpc::Status GetJob(ServerContext* context, const v1::GetJobRequest* request,
                      v1::Job* response) override {
    return gate_.Answer(*context, __func__, Access::kRead, *response, [&]() -> StatusOr<v1::Job> {
      ASSIGN_OR_RETURN(const Id id, Id::Parse(request->id(), "job id"));
      CatchUp();
      return scheduler_.Get(id);
    });
  }

  grpc::Status ListJobs(ServerContext* context, const v1::ListJobsRequest* request,
                        v1::ListJobsResponse* response) override {
    return gate_.Answer(*context, __func__, Access::kRead, *response,
                        [&]() -> StatusOr<v1::ListJobsResponse> {
                          ASSIGN_OR_RETURN(const Page page, PageOf(*request));
                          CatchUp();
                          return store_.jobs().List(page);
                        });
  }

  grpc::Status CancelJob(ServerContext* context, const v1::CancelJobRequest* request,
                         v1::Job* response) override {
    return gate_.Answer(*context, __func__, Access::kWrite, *response, [&]() -> StatusOr<v1::Job> {
      ASSIGN_OR_RETURN(const Id id, Id::Parse(request->id(), "job id"));
      return scheduler_.Cancel(id);
    });
  }

  grpc::Status DeleteJob(ServerContext* context, const v1::DeleteJobRequest* request,
                         google::protobuf::Empty* /*response*/) override {
    return gate_.Run(*context, __func__, Access::kWrite, [&]() -> Status {
      ASSIGN_OR_RETURN(const Id id, Id::Parse(request->id(), "job id"));
      return store_.jobs().Delete(id);
    });
  }

  grpc::Status WatchJob(ServerContext* context, const v1::WatchJobRequest* request,
                        grpc::ServerWriter<v1::Job>* writer) override {
    return gate_.Run(*context, __func__, Access::kRead, [&]() -> Status {
      ASSIGN_OR_RETURN(const Id id, Id::Parse(request->id(), "job id"));
      return scheduler_.Watch(
          id, [&](const v1::Job& job) { return writer->Write(job); },
          [&] { return context->IsCancelled(); });
    });
  }

  grpc::Status GetJobResult(ServerContext* context, const v1::GetJobResultRequest* request,
                            grpc::ServerWriter<v1::Table>* writer) override {
    return gate_.Run(*context, __func__, Access::kRead, [&]() -> Status {
      ASSIGN_OR_RETURN(const Id id, Id::Parse(request->id(), "job id"));
      ASSIGN_OR_RETURN(const TableSource result, store_.jobs().OpenResult(id));
      for (int64_t i = 0; i < result.chunks(); ++i) {
        ASSIGN_OR_RETURN(const v1::Table chunk, result.read(i));
        RETURN_IF_ERROR(Sent(writer->Write(chunk)));
      }
      return OkStatus();
    });
  }

 private:
  // A command is too short-lived to have had a heartbeat, yet must not show dead jobs as running.
  void CatchUp() {
    if (store_.options().private_process) scheduler_.Recover().IgnoreError();
  }

  const Gate& gate_;
  Store& store_;
  Scheduler& scheduler_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeJobService(const Backend& backend) {
  return std::make_unique<JobService>(backend);
}

}  // namespace somkit
