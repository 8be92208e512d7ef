#pragma once

#include <memory>
#include <string>

#include "client/cluster.h"

namespace talweg {

// An empty field means its default.
struct ServerOptions {
  std::string address;      // HOST:PORT.
  std::string credentials;  // The path of client.credentials.
  bool insecure = false;    // No TLS and no token.
};

// A cluster behind a talweg-server.
absl::StatusOr<std::unique_ptr<Cluster>> ConnectToServer(const ServerOptions& options);

}  // namespace talweg
