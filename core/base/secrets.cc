#include "core/base/secrets.h"

#include <arpa/inet.h>

#include <algorithm>
#include <fstream>

#include "absl/strings/ascii.h"

namespace somkit {

StatusOr<std::string> ReadSecret(const std::string& path) {
  if (path.empty()) return "";
  const std::ifstream file(path);
  if (!file) return absl::ErrnoToStatus(errno, "cannot open " + path);
  std::string text = Cat(file.rdbuf());
  if (absl::StripAsciiWhitespace(text).empty()) return Invalid(path, " is empty");
  return text;
}

StatusOr<std::string> ReadToken(const std::string& path, const char* variable) {
  ASSIGN_OR_RETURN(std::string token, ReadSecret(path));
  if (const char* value = std::getenv(variable); path.empty() && value != nullptr) token = value;
  absl::StripAsciiWhitespace(&token);
  if (std::ranges::all_of(token, absl::ascii_isgraph)) return token;
  return Invalid("the token in ", path.empty() ? variable : path,
                 " must be one word of printable ASCII");
}

bool IsLocalAddress(const std::string& address) {
  const std::string host = address.substr(0, address.rfind(':'));
  in_addr number = {};
  const bool loopback =
      inet_pton(AF_INET, host.c_str(), &number) == 1 && ntohl(number.s_addr) >> 24 == 127;
  return loopback || host == "localhost" || host == "[::1]" || address.starts_with("unix:");
}

}  // namespace somkit
