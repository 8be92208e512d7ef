#include <spdlog/logger.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <array>
#include <atomic>

#include "common/base/allocator.h"
#include "common/base/cpu_count.h"
#include "common/base/status.h"
#include "common/base/version.h"
#include "common/monitoring/monitoring_flags.h"
#include "common/rpc/daemon.h"
#include "worker/rpc/server_link.h"

namespace talweg {
namespace {

std::string HostName() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

// A worker is healthy while it is joined to its server.
Vitals VitalsOf(const std::atomic<bool>& joined, const std::filesystem::path& state_directory) {
  const auto metrics = [&](MetricList& list) {
    list.Add("talweg_worker_joined", "1 while the worker is joined to its server.", joined);
    AddProcessMetrics(state_directory, list);
  };
  const auto health = [&] {
    return joined ? absl::OkStatus() : absl::UnavailableError("not joined; the log says why");
  };
  return {metrics, health};
}

int Main(int argc, char** argv) {
  WorkerConfig config{.name = HostName(), .threads = UsableCpus()};
  std::string server = Address().ToString();
  std::filesystem::path state_directory = DefaultStateDirectory();
  std::string credentials;
  bool insecure = false;

  CLI::App app("Holds shards of talweg's jobs and computes on them. It dials the server.",
               "talweg-worker");
  app.footer(
      "Example:\n  talweg-worker --server example.org:7070 --credentials worker.credentials");
  app.set_version_flag("--version", app.get_name() + " " + Version());
  app.option_defaults()->always_capture_default();
  app.add_option("--server", server, "The server to work for")
      ->type_name("HOST:PORT")
      ->envname("TALWEG_SERVER");
  CLI::Option* credentials_option =
      app.add_option("--credentials", credentials, "The server's worker.credentials")
          ->type_name("FILE");
  app.add_option("--state-dir", state_directory, "Where to look without --credentials")
      ->type_name("DIR");
  app.add_flag("--insecure", insecure, "No TLS and no token, for a server that runs --insecure")
      ->excludes(credentials_option);
  app.add_option("--threads", config.threads, "Compute threads")->check(CLI::Range(1, 4096));
  app.add_option("--name", config.name, "What `talweg workers` and the server's log call it");
  MonitoringFlags monitoring(app);
  std::atomic<bool> joined = false;
  config.on_link = [&](bool up) { joined = up; };
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (credentials.empty()) credentials = CredentialsPath(state_directory, Role::kWorker);
  if (!insecure) config.server.credentials = credentials;

  return RunDaemon(app.get_name(),
                   [&](const std::stop_token& stop, spdlog::logger& log) -> absl::Status {
                     if (monitoring.probing()) return monitoring.Probe();
                     ASSIGN_OR_RETURN(config.server.address, ParseAddress(server));
                     ASSIGN_OR_RETURN(const auto metrics_port,
                                      monitoring.Open(VitalsOf(joined, state_directory), log));
                     log.info("compute threads: {}", config.threads);
                     WorkForServer(config, stop, log);
                     return absl::OkStatus();
                   });
}

}  // namespace
}  // namespace talweg

int main(int argc, char** argv) {
  talweg::KeepFreedMemory();
  return talweg::Main(argc, argv);
}
