#pragma once

#include <spdlog/fwd.h>

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "common/monitoring/metrics_port.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace talweg {

// --metrics-listen and --probe, which the server and the worker share.
class MonitoringFlags {
 public:
  // `app` parses into this object.
  explicit MonitoringFlags(CLI::App& app);

  // The program is to call Probe and exit, so that a container's health check needs no other tool.
  bool probing() const { return !probe_.empty(); }
  absl::Status Probe() const;

  // Null without --metrics-listen.
  absl::StatusOr<std::unique_ptr<MetricsPort>> Open(Vitals vitals, spdlog::logger& log) const;

 private:
  std::string listen_;
  std::string probe_;
};

}  // namespace talweg
