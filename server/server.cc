#include "server/server.h"

#include <tbb/global_control.h>

#include "server/jobs/machine.h"
#include "server/rpc/services.h"

namespace somkit {

ServerOptions::ServerOptions() : memory_bytes(UsableMemory() / 4 * 3) {
  store.home = DefaultHome();
  store.cache_bytes = std::min(store.cache_bytes, memory_bytes / 8);
  scheduler.execution.threads = UsableCores();
}

struct Server::Parts {
  Parts(std::unique_ptr<Store> opened, const ServerOptions& options)
      : threads(tbb::global_control::max_allowed_parallelism, options.scheduler.execution.threads),
        store(std::move(opened)),
        scheduler(*store, options.scheduler),
        gate(options.tokens, options.on_call),
        backend{*store, scheduler, gate, options.scheduler.execution.limits} {}

  tbb::global_control threads;
  std::unique_ptr<Store> store;
  Scheduler scheduler;
  Gate gate;
  Backend backend;
  std::vector<std::unique_ptr<grpc::Service>> services;
  std::unique_ptr<grpc::Server> server;
  int port = 0;
};

Server::Server(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

StatusOr<std::unique_ptr<Server>> Server::Start(ServerOptions options) {
  Limits& limits = options.scheduler.execution.limits;
  limits.memory_bytes = options.memory_bytes / std::max(options.scheduler.workers, 1);
  options.store.dataset_limits.columns = limits.columns;
  ASSIGN_OR_RETURN(std::unique_ptr<Store> store, Store::Open(options.store));
  auto parts = std::make_unique<Parts>(std::move(store), options);

  grpc::ServerBuilder builder;
  for (const auto make :
       {MakeDatasetService, MakeJobService, MakeModelService, MakeInferenceService}) {
    builder.RegisterService(parts->services.emplace_back(make(parts->backend)).get());
  }
  if (!options.listen.empty())
    builder.AddListeningPort(options.listen, options.credentials, &parts->port);
  builder.SetMaxReceiveMessageSize(options.message_bytes);
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(options.most_calls + 2));
  // Otherwise a second server would silently share the port.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 10'000);
  parts->server = builder.BuildAndStart();
  if (!parts->server) {
    return absl::UnavailableError(
        Cat("cannot listen on ", options.listen,
            ": it is in use or not this machine's, or the TLS files are unusable"));
  }
  return std::unique_ptr<Server>(new Server(std::move(parts)));
}

Server::~Server() {
  parts_->scheduler.Drain();
  parts_->server->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(10));
}

std::shared_ptr<grpc::Channel> Server::InProcessChannel() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  return parts_->server->InProcessChannel(arguments);
}

int Server::port() const { return parts_->port; }

grpc::HealthCheckServiceInterface* Server::health() {
  return parts_->server->GetHealthCheckService();
}

}  // namespace somkit
