// somkit-server.
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "grpc/health/v1/health.pb.h"
#include "server/daemon/flags.h"
#include "server/daemon/log.h"
#include "server/daemon/metrics.h"

namespace somkit {
namespace {

// gRPC health on each port. "liveness" holds while the process answers; "" and "readiness" hold
// while the catalog works and the server is not shutting down.
class Health {
 public:
  void Add(grpc::HealthCheckServiceInterface* service) {
    service->SetServingStatus("liveness", true);
    const std::scoped_lock lock(mutex_);
    services_.push_back(service);
    Publish();
  }

  void OnHeartbeat(const Status& catalog) {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(ready_, catalog.ok()) == catalog.ok()) return;
    Log(ready_ ? Severity::kInfo : Severity::kError, ready_ ? "ready again" : "not ready",
        {{"error", std::string(catalog.message())}});
    Publish();
  }

  void Close() {
    const std::scoped_lock lock(mutex_);
    ready_ = false;
    Publish();
    ready_ = true;
    services_.clear();
  }

 private:
  void Publish() {
    for (grpc::HealthCheckServiceInterface* service : services_) {
      for (const char* name : {"", "readiness"}) service->SetServingStatus(name, ready_);
    }
  }

  std::mutex mutex_;
  std::vector<grpc::HealthCheckServiceInterface*> services_;
  bool ready_ = true;
};

// Blocks the signals that ask for a stop, in all threads to come, and returns a descriptor for
// them.
int CatchStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));
  return signalfd(-1, &signals, SFD_CLOEXEC);
}

Status Serve(Flags& flags, int signals) {
  umask(077);
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  // Reflection can describe only what is linked in.
  grpc::health::v1::HealthCheckRequest::descriptor();

  ASSIGN_OR_RETURN(const std::unique_ptr<Metrics> metrics,
                   flags.metrics_listen.empty() ? nullptr : Metrics::Start(flags.metrics_listen));
  Health health;
  flags.server.on_call = [&](const char* method, const Status& status, double seconds) {
    if (metrics) metrics->OnCall(method, status, seconds);
    if (status.ok()) return;
    const bool own_fault = absl::IsInternal(status) || absl::IsDataLoss(status);
    Log(own_fault ? Severity::kError : Severity::kDebug, "call failed",
        {{"method", method}, {"error", status.ToString()}});
  };
  flags.server.scheduler.on_job = [&](const char* event, const v1::Job& job) {
    LogJob(event, job);
    if (metrics) metrics->OnJob(event, job);
  };
  flags.server.scheduler.on_heartbeat = [&](const StatusOr<int64_t>& queued) {
    health.OnHeartbeat(queued.status());
    if (metrics) metrics->OnHeartbeat(queued);
  };

  std::unique_ptr<grpc::Server> probes;
  ASSIGN_OR_RETURN(std::unique_ptr<Server> server, Server::Start(flags.server));
  if (!flags.health_listen.empty()) {
    probes = grpc::ServerBuilder()
                 .AddListeningPort(flags.health_listen, grpc::InsecureServerCredentials())
                 .AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0)
                 .BuildAndStart();
    if (!probes)
      return absl::UnavailableError("cannot serve health checks on " + flags.health_listen);
    health.Add(probes->GetHealthCheckService());
  }
  health.Add(server->health());
  const std::string& listen = flags.server.listen;
  Log(Severity::kInfo, "listening",
      {{"address",
        listen.ends_with(":0") ? Cat(listen.substr(0, listen.size() - 1), server->port()) : listen},
       {"home", flags.server.store.home},
       {"version", SOMKIT_VERSION}});

  std::array<pollfd, 2> ends = {{{.fd = signals, .events = POLLIN}, {.fd = STDIN_FILENO}}};
  while (poll(ends.data(), flags.server.store.private_process ? 2 : 1, -1) < 0) {
  }
  Log(Severity::kInfo, "draining");
  health.Close();
  server.reset();
  if (probes) probes->Shutdown(std::chrono::system_clock::now());
  Log(Severity::kInfo, "stopped");
  return OkStatus();
}

}  // namespace
}  // namespace somkit

int main(int argc, char** argv) {
  using namespace somkit;
  // First, since even gRPC's credentials start threads.
  const int signals = CatchStopSignals();
  KeepFreedMemory();
  Flags flags;
  if (const std::optional<int> code = ParseFlags(argc, argv, flags)) return *code;
  StartLog(flags.log_format == "json", flags.log_level);
  const Status access = ConfigureAccess(flags.access, flags.server);
  const Status status = access.ok() ? Serve(flags, signals) : access;
  if (!status.ok())
    Log(Severity::kError, "cannot start", {{"error", std::string(status.message())}});
  return status.ok() ? 0 : absl::IsInvalidArgument(status) ? 2 : 1;
}
