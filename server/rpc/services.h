// The four services of somkit.v1.
#pragma once

#include <memory>

#include "server/jobs/scheduler.h"
#include "server/rpc/gate.h"
#include "somkit/v1/services.grpc.pb.h"

namespace somkit {

// Must outlive the services.
struct Backend {
  Store& store;
  Scheduler& scheduler;
  const Gate& gate;
  Limits limits;

  // For work done within a call, which stops when its deadline passes or its client goes.
  RunContext RunFor(const grpc::ServerContext& context) const {
    return {.stopped = [&context] { return context.IsCancelled(); },
            .limits = limits,
            .map_scratch = [this](int64_t bytes) { return store.blobs().MapScratch(bytes); }};
  }
};

std::unique_ptr<grpc::Service> MakeDatasetService(const Backend& backend);
std::unique_ptr<grpc::Service> MakeJobService(const Backend& backend);
std::unique_ptr<grpc::Service> MakeModelService(const Backend& backend);
std::unique_ptr<grpc::Service> MakeInferenceService(const Backend& backend);

// Reads the next message of a client's stream. Returns false only at its proper end.
//
// gRPC's Read fails alike at the end, after a malformed message and after a cancellation, and
// taking one of those for the end would store half an upload. Parsing clears the message, which a
// mark reveals; a cancellation is known once another operation on the call has run.
template <typename Request>
StatusOr<bool> ReadNext(const grpc::ServerContext& context,
                        grpc::internal::ReaderInterface<Request>& reader, Request& request) {
  constexpr int kMark = 19'999;  // A field number that no message may use.
  google::protobuf::UnknownFieldSet& unknown =
      *request.GetReflection()->MutableUnknownFields(&request);
  unknown.Clear();
  unknown.AddVarint(kMark, 0);
  if (reader.Read(&request)) return true;
  if (unknown.empty() || unknown.field(0).number() != kMark)
    return Invalid("a message of the stream is malformed, or has text that is not UTF-8");
  if (auto* upload = dynamic_cast<grpc::ServerReader<Request>*>(&reader))
    upload->SendInitialMetadata();
  RETURN_IF_ERROR(Sent(!context.IsCancelled()));
  return false;
}

template <typename Request>
StatusOr<Page> PageOf(const Request& request) {
  if (request.page_size() < 0) return Invalid("the page size must be 0 or more");
  const std::string& token = request.page_token();
  if (!token.empty() && Sql::ToNumber(token) <= 0)
    RETURN_IF_ERROR(Id::Parse(token, "page token").status());
  return Page(request.page_size(), token);
}

}  // namespace somkit
