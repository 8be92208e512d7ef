#pragma once

#include <spdlog/fwd.h>

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "common/rpc/channel.h"
#include "worker/resources.h"

namespace talweg {

class OwnFiles;

struct WorkerConfig {
  Endpoint server;
  std::string name;
  int threads = 1;
  // Told when the worker has joined, and when it is no longer joined.
  std::function<void(bool up)> on_link = [](bool) {};
  ResourceOptions resources;  // Its logs are replaced by the worker's.
  // Null without --data-root.
  std::shared_ptr<OwnFiles> own_files;
};

// Works for the server until `stop` is requested. Whatever keeps the worker from joining, or ends
// its link, it logs the cause and dials again.
void WorkForServer(const WorkerConfig& config, const std::stop_token& stop, spdlog::logger& log);

}  // namespace talweg
