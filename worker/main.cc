#include <spdlog/logger.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <array>
#include <atomic>

#include "common/base/allocator.h"
#include "common/base/cpu_count.h"
#include "common/base/memory.h"
#include "common/base/size_flag.h"
#include "common/base/status.h"
#include "common/base/version.h"
#include "common/monitoring/monitoring_flags.h"
#include "common/rpc/daemon.h"
#include "worker/files/own_files.h"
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

// An empty flag stands for its default.
absl::Status SetSizes(const std::string& memory, const std::string& cache_size,
                      ResourceOptions& options) {
  if (!cache_size.empty()) {
    ASSIGN_OR_RETURN(options.cache_size, ParseSizeFlag("--cache-size", cache_size));
  }
  // The rest is for the kernel, which needs some to read and write files.
  const uint64_t usable = UsableMemory();
  options.memory = std::max(usable / 5 * 4, MemoryBudget::kLeastLimit);
  if (memory.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const uint64_t wanted, ParseSizeFlag("--memory", memory));
  if (wanted < MemoryBudget::kLeastLimit) {
    return BadInput("--memory is {}, but a worker needs at least {}", SizeText(wanted),
                    SizeText(MemoryBudget::kLeastLimit));
  }
  options.memory = std::min(wanted, std::max(usable, options.memory));
  return absl::OkStatus();
}

int Main(int argc, char** argv) {
  WorkerConfig config{.name = HostName(), .threads = UsableCpus()};
  std::string server = Address().ToString();
  std::filesystem::path state_directory = DefaultStateDirectory();
  std::string credentials;
  std::string data_root;
  bool insecure = false;
  std::string memory;
  std::string cache_size;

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
  app.add_option("--state-dir", state_directory, "Holds the cache, and by default the credentials")
      ->type_name("DIR");
  app.add_option("--memory", memory,
                 "The most memory to use, such as 512M or 1.5G; by default 80% of what there is")
      ->type_name("SIZE");
  app.add_option("--cache-size", cache_size,
                 "The most disk for shards that later jobs may reuse; by default a tenth of it")
      ->type_name("SIZE");
  app.add_flag("--insecure", insecure, "No TLS and no token, for a server that runs --insecure")
      ->excludes(credentials_option);
  app.add_option("--threads", config.threads, "Compute threads")->check(CLI::Range(1, 4096));
  app.add_option("--data-root", data_root, "The folder in which jobs with --on-workers find DATA")
      ->type_name("DIR");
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
  config.resources.cache_folder = state_directory / "cache";
  const absl::Status sizes = SetSizes(memory, cache_size, config.resources);
  KeepFreedMemoryUnder(config.resources.memory);
  if (!insecure) config.server.credentials = credentials;

  return RunDaemon(app.get_name(),
                   [&](const std::stop_token& stop, spdlog::logger& log) -> absl::Status {
                     if (monitoring.probing()) return monitoring.Probe();
                     ASSIGN_OR_RETURN(config.server.address, ParseAddress(server));
                     RETURN_IF_ERROR(sizes);
                     ASSIGN_OR_RETURN(const auto metrics_port,
                                      monitoring.Open(VitalsOf(joined, state_directory), log));
                     ASSIGN_OR_RETURN(config.own_files, OpenOwnFiles(data_root));
                     log.info("compute threads: {}", config.threads);
                     log.info("memory: {}", SizeText(config.resources.memory));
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
