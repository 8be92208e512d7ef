#pragma once

#include <spdlog/logger.h>

#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "client/cluster.h"
#include "common/rpc/channel.h"
#include "server/rpc/server.h"
#include "tests/support/scratch_folder.h"

namespace talweg {

// A server and its workers in this process, joined by gRPC on a loopback port.
class LoopbackCluster {
 public:
  // Returns once the workers have joined.
  explicit LoopbackCluster(int workers, bool insecure = false);

  Cluster& client() { return *client_; }
  Endpoint EndpointFor(Role role) const;
  const ScratchFolder& state() const { return state_; }

  // Waits until `count` lines of the common log contain `text`, and returns the log.
  std::string AwaitLog(std::string_view text, size_t count = 1) const;

 private:
  class Log;

  const bool insecure_;
  const ScratchFolder state_;
  const std::shared_ptr<Log> lines_;
  spdlog::logger log_;
  std::unique_ptr<Server> server_;
  std::vector<std::jthread> workers_;
  std::unique_ptr<Cluster> client_;
};

}  // namespace talweg
