// What every call passes through: the access check, and the one conversion of its status.
#pragma once

#include <grpcpp/server_context.h>

#include <functional>
#include <string>

#include "absl/functional/function_ref.h"
#include "core/base/status.h"

namespace somkit {

enum class Access : uint8_t { kRead, kWrite };

// With neither token set, everyone who can connect has full access.
struct Tokens {
  std::string full;
  std::string read_only;
};

class Gate {
 public:
  // Told of each call, from any thread.
  using Observer = std::function<void(const char* method, const Status&, double seconds)>;

  Gate(Tokens tokens, Observer observer)
      : tokens_(std::move(tokens)), observer_(std::move(observer)) {}

  grpc::Status Run(const grpc::ServerContext& context, const char* method, Access access,
                   absl::FunctionRef<Status()> handler) const;

  // The same for a handler that returns the response.
  template <typename Response, typename Handler>
  grpc::Status Answer(const grpc::ServerContext& context, const char* method, Access access,
                      Response& response, Handler handler) const {
    return Run(context, method, access, [&]() -> Status {
      ASSIGN_OR_RETURN(response, handler());
      return OkStatus();
    });
  }

 private:
  Status Authorize(const grpc::ServerContext& context, Access access) const;

  Tokens tokens_;
  Observer observer_;
};

// The status of a stream whose other end has gone.
inline Status Sent(bool written) {
  return written ? OkStatus() : absl::CancelledError("the client has gone");
}

}  // namespace somkit
