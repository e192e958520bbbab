// The whole service: in somkit-server, or inside a command.
#pragma once

#include <grpcpp/grpcpp.h>

#include <memory>
#include <string>
#include <vector>

#include "server/jobs/scheduler.h"
#include "server/rpc/gate.h"

namespace somkit {

struct ServerOptions {
  // The defaults suit this machine.
  ServerOptions();

  StoreOptions store;
  SchedulerOptions scheduler;
  int64_t memory_bytes;  // Shared equally by the workers.
  int message_bytes = 64 << 20;
  int most_calls = 1000;  // At once; each takes a thread.
  std::string listen;     // Empty to be reachable only within the process.
  std::shared_ptr<grpc::ServerCredentials> credentials = grpc::InsecureServerCredentials();
  Tokens tokens;
  Gate::Observer on_call;
};

class Server {
 public:
  static StatusOr<std::unique_ptr<Server>> Start(ServerOptions options);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  // Returns running jobs to the queue, and gives calls in flight ten seconds to finish.
  ~Server();

  std::shared_ptr<grpc::Channel> InProcessChannel();
  // The port that it listens on, which tells what port 0 became.
  int port() const;
  // Null unless grpc::EnableDefaultHealthCheckService was called first.
  grpc::HealthCheckServiceInterface* health();

 private:
  struct Parts;
  explicit Server(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace somkit
