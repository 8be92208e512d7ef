#include <spdlog/logger.h>

#include <CLI/CLI.hpp>
#include <latch>

#include "common/base/allocator.h"
#include "common/base/cpu_count.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/rpc/credentials.h"
#include "common/rpc/daemon.h"
#include "server/rpc/identity.h"
#include "server/rpc/server.h"

namespace talweg {
namespace {

void LogCredentials(const ServerConfig& config, spdlog::logger& log) {
  for (const Role role : {Role::kClient, Role::kWorker}) {
    log.info("credentials for {}s: {}", NameOf(role),
             Printable(CredentialsPath(config.state_directory, role).native()));
  }
}

absl::Status Serve(const ServerConfig& config, const std::stop_token& stop, spdlog::logger& log) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Server> server, Server::Start(config, log));
  if (config.insecure) {
    log.warn("--insecure: whoever reaches the port can read the data and run jobs");
  } else {
    LogCredentials(config, log);
  }
  log.info("listening on {}", server->address().ToString());
  std::latch stopped(1);
  const std::stop_callback on_stop(stop, [&] { stopped.count_down(); });
  stopped.wait();
  return absl::OkStatus();
}

int Main(int argc, char** argv) {
  ServerConfig config{.state_directory = DefaultStateDirectory(), .threads = UsableCpus()};
  std::string listen = config.listen.ToString();
  bool init = false;

  CLI::App app("Holds the weights of talweg's jobs. Workers and clients dial it.", "talweg-server");
  app.footer("Example:\n  talweg-server --listen 0.0.0.0:7070 --state-dir /var/lib/talweg");
  app.set_version_flag("--version", app.get_name() + " " + Version());
  app.option_defaults()->always_capture_default();
  app.add_option("--listen", listen, "Where to listen; port 0 takes any free port")
      ->type_name("HOST:PORT");
  app.add_option("--state-dir", config.state_directory, "Where credentials and uploads are kept")
      ->type_name("DIR");
  app.add_option("--threads", config.threads, "Threads for the arithmetic on the weights")
      ->check(CLI::Range(1, 4096));
  CLI::Option* insecure = app.add_flag("--insecure", config.insecure, "No TLS and no tokens");
  app.add_flag("--init", init, "Only write the credentials files")->excludes(insecure);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  return RunDaemon(app.get_name(),
                   [&](const std::stop_token& stop, spdlog::logger& log) -> absl::Status {
                     ASSIGN_OR_RETURN(config.listen, ParseAddress(listen));
                     if (!init) return Serve(config, stop, log);
                     RETURN_IF_ERROR(EstablishIdentity(config.state_directory).status());
                     LogCredentials(config, log);
                     return absl::OkStatus();
                   });
}

}  // namespace
}  // namespace talweg

int main(int argc, char** argv) {
  talweg::KeepFreedMemory();
  return talweg::Main(argc, argv);
}
