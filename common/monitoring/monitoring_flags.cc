#include "common/monitoring/monitoring_flags.h"

#include <spdlog/logger.h>

#include <CLI/CLI.hpp>
#include <utility>

#include "common/base/status.h"
#include "common/base/text.h"

namespace talweg {
namespace {

// Empty if `text` is right. The port has no default, since 7070 is the server's own.
std::string FaultIn(const std::string& text) {
  const absl::StatusOr<Address> address = ParseAddress(text);
  if (!address.ok()) return std::string(address.status().message());
  if (text.find(':') == text.npos || text.ends_with(']')) return Quoted(text) + " has no port";
  return "";
}

}  // namespace

MonitoringFlags::MonitoringFlags(CLI::App& app) {
  app.add_option("--metrics-listen", listen_, "Serve /metrics and /healthz here, without a token")
      ->type_name("HOST:PORT")
      ->check(FaultIn);
  app.add_option("--probe", probe_, "Only ask /healthz there, and exit with 0 if all is well")
      ->type_name("HOST:PORT")
      ->check(FaultIn);
}

absl::Status MonitoringFlags::Probe() const {
  ASSIGN_OR_RETURN(const Address address, ParseAddress(probe_));
  return ProbeHealth(address);
}

absl::StatusOr<std::unique_ptr<MetricsPort>> MonitoringFlags::Open(Vitals vitals,
                                                                   spdlog::logger& log) const {
  if (listen_.empty()) return nullptr;
  ASSIGN_OR_RETURN(const Address address, ParseAddress(listen_));
  ASSIGN_OR_RETURN(auto port, MetricsPort::Open(address, std::move(vitals)));
  log.info("metrics on http://{}/metrics", port->address().ToString());
  return port;
}

}  // namespace talweg
