#include "server/rpc/gate.h"

#include <openssl/crypto.h>

#include <chrono>

#include "absl/strings/match.h"
#include "server/jobs/execution.h"

namespace somkit {
namespace {

// gRPC sends the message in a header, which a client refuses if it is too long.
constexpr size_t kMostMessageBytes = 2000;

bool Matches(Text given, const std::string& token) {
  return !token.empty() && given.size() == token.size() &&
         CRYPTO_memcmp(given.data(), token.data(), token.size()) == 0;
}

}  // namespace

Status Gate::Authorize(const grpc::ServerContext& context, Access access) const {
  if (tokens_.full.empty() && tokens_.read_only.empty()) return OkStatus();
  const auto header = context.client_metadata().find("authorization");
  const Text value = header == context.client_metadata().end()
                         ? Text()
                         : Text(header->second.data(), header->second.size());
  if (!absl::StartsWithIgnoreCase(value, "Bearer "))
    return absl::UnauthenticatedError("this server needs a token; set SOMKIT_TOKEN");
  const Text token = value.substr(7);
  if (Matches(token, tokens_.full)) return OkStatus();
  if (!Matches(token, tokens_.read_only)) return absl::UnauthenticatedError("the token is wrong");
  return access == Access::kRead ? OkStatus()
                                 : absl::PermissionDeniedError("the token is read-only");
}

grpc::Status Gate::Run(const grpc::ServerContext& context, const char* method, Access access,
                       absl::FunctionRef<Status()> handler) const {
  const auto start = std::chrono::steady_clock::now();
  Status status = Authorize(context, access);
  if (status.ok()) status = Guarded(handler);
  if (observer_)
    observer_(method, status,
              std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(status.message().substr(0, kMostMessageBytes))};
}

}  // namespace somkit
