// How both ends of a connection take their secrets: from files or the environment, never from
// arguments, which other users can see.
#pragma once

#include <string>

#include "core/base/status.h"

namespace somkit {

// The content of a file, which must have some. An empty path gives an empty text.
StatusOr<std::string> ReadSecret(const std::string& path);

// From the file if one is named, else from the environment variable; without surrounding space.
StatusOr<std::string> ReadToken(const std::string& path, const char* variable);

// Whether a gRPC address is a loopback address or a Unix socket.
bool IsLocalAddress(const std::string& address);

}  // namespace somkit
