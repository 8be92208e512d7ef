#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "common/rpc/address.h"
#include "common/rpc/credentials.h"

namespace grpc {
class Channel;
class ServerBuilder;
class Status;
}  // namespace grpc

namespace talweg {

// The settings of both ends of a connection stand here, because they have to agree.

// A channel with a connection of its own, made by the first call. Without `credentials` it has
// neither TLS nor a token.
std::shared_ptr<grpc::Channel> OpenChannel(const Address& server,
                                           const std::optional<Credentials>& credentials);

void ConfigureServer(grpc::ServerBuilder& builder);

// A server as a client or a worker is told to reach it.
struct Endpoint {
  // Reads the credentials anew each time.
  absl::StatusOr<std::shared_ptr<grpc::Channel>> Dial() const;
  // The outcome of a call, with failures to connect or get in put in the user's terms.
  absl::Status Explain(const grpc::Status& status) const;

  Address address;
  std::optional<std::filesystem::path> credentials;  // None for a server that runs --insecure.
};

grpc::Status ToGrpc(const absl::Status& status);

// gRPC writes a line of its internals to standard error for each failed handshake, which
// Endpoint::Explain words better. This stops it, unless GRPC_VERBOSITY is set.
void SilenceGrpcLog();

}  // namespace talweg
