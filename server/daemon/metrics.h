// Prometheus metrics.
#pragma once

#include <memory>
#include <string>

#include "core/base/status.h"
#include "somkit/v1/resources.pb.h"

namespace somkit {

// Thread-safe.
class Metrics {
 public:
  // Serves /metrics over HTTP at `address`.
  static StatusOr<std::unique_ptr<Metrics>> Start(const std::string& address);
  virtual ~Metrics() = default;

  virtual void OnCall(const char* method, const Status& status, double seconds) = 0;
  virtual void OnJob(const char* event, const v1::Job& job) = 0;
  virtual void OnHeartbeat(const StatusOr<int64_t>& queued) = 0;
};

}  // namespace somkit
