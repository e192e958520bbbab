#include "server/daemon/access.h"

#include "core/base/secrets.h"

namespace somkit {

Status ConfigureAccess(const AccessFlags& flags, ServerOptions& options) {
  ASSIGN_OR_RETURN(options.tokens.full, ReadToken(flags.token, "SOMKIT_TOKEN"));
  ASSIGN_OR_RETURN(options.tokens.read_only, ReadToken(flags.read_token, "SOMKIT_READ_TOKEN"));
  const bool tokens = !options.tokens.full.empty() || !options.tokens.read_only.empty();
  if (tokens && options.tokens.full == options.tokens.read_only)
    return Invalid("the read-only token must differ from the full one");

  const bool tls = !flags.certificate.empty();
  if (tls == flags.key.empty()) return Invalid("TLS needs both --tls-cert and --tls-key");
  if (tls && flags.no_tls) return Invalid("--no-tls contradicts --tls-cert");
  if (!tls && !flags.client_authority.empty())
    return Invalid("client certificates need TLS: add --tls-cert and --tls-key");
  if (!IsLocalAddress(options.listen)) {
    if (!tokens && flags.client_authority.empty()) {
      return Invalid("listening on ", options.listen,
                     " lets others in, so it needs a token (--token-file or SOMKIT_TOKEN) "
                     "or client certificates (--tls-client-ca)");
    }
    if (!tls && !flags.no_tls) {
      return Invalid("listening on ", options.listen,
                     " needs TLS (--tls-cert and --tls-key); pass --no-tls if something else "
                     "encrypts the traffic");
    }
  }
  if (!tls) return OkStatus();

  grpc::SslServerCredentialsOptions ssl(
      flags.client_authority.empty() ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                                     : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  auto& pair = ssl.pem_key_cert_pairs.emplace_back();
  ASSIGN_OR_RETURN(pair.cert_chain, ReadSecret(flags.certificate));
  ASSIGN_OR_RETURN(pair.private_key, ReadSecret(flags.key));
  ASSIGN_OR_RETURN(ssl.pem_root_certs, ReadSecret(flags.client_authority));
  options.credentials = grpc::SslServerCredentials(ssl);
  return OkStatus();
}

}  // namespace somkit
