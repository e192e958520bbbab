// A channel to a server.
#pragma once

#include <grpcpp/channel.h>

#include <memory>
#include <string>

#include "core/base/status.h"

namespace somkit {

// TLS is used for every address beyond this machine, and for a local one if a file for it is named.
struct ConnectionOptions {
  std::string address;  // HOST:PORT or unix:PATH.
  // PEM files. Without an authority, the system's are trusted.
  std::string authority;
  std::string certificate;
  std::string key;
  std::string server_name;  // What the server's certificate must name, if not the address.
  bool no_tls = false;
};

StatusOr<std::shared_ptr<grpc::Channel>> Connect(const ConnectionOptions& options);

}  // namespace somkit
