#include "client/lib/connection.h"

#include <grpcpp/grpcpp.h>

#include "core/base/secrets.h"

namespace somkit {

StatusOr<std::shared_ptr<grpc::Channel>> Connect(const ConnectionOptions& options) {
  const bool local = IsLocalAddress(options.address);
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(256 << 20);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 2000);
  if (local) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  if (options.no_tls || (local && options.authority.empty() && options.certificate.empty())) {
    return grpc::CreateCustomChannel(options.address, grpc::InsecureChannelCredentials(),
                                     arguments);
  }
  if (options.certificate.empty() != options.key.empty())
    return Invalid("a client certificate needs its key, and a key its certificate");
  grpc::SslCredentialsOptions ssl;
  ASSIGN_OR_RETURN(ssl.pem_root_certs, ReadSecret(options.authority));
  ASSIGN_OR_RETURN(ssl.pem_cert_chain, ReadSecret(options.certificate));
  ASSIGN_OR_RETURN(ssl.pem_private_key, ReadSecret(options.key));
  if (!options.server_name.empty()) arguments.SetSslTargetNameOverride(options.server_name);
  return grpc::CreateCustomChannel(options.address, grpc::SslCredentials(ssl), arguments);
}

}  // namespace somkit
