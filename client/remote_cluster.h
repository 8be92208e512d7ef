#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "client/cluster.h"

namespace talweg {

// An empty field means its default.
struct ServerOptions {
  std::string address;      // HOST:PORT.
  std::string credentials;  // The path of client.credentials.
  bool insecure = false;    // No TLS and no token.
  // How long a submission, or the download of a result, waits for a server that it has lost.
  std::chrono::seconds patience{300};
  // Called again and again during that wait, on the waiting thread. It may throw.
  std::function<void()> while_waiting = [] {};
};

// A cluster behind a talweg-server. Thread-safe.
absl::StatusOr<std::unique_ptr<Cluster>> ConnectToServer(const ServerOptions& options);

}  // namespace talweg
