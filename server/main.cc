#include <spdlog/logger.h>

#include <CLI/CLI.hpp>
#include <latch>

#include "common/base/allocator.h"
#include "common/base/cpu_count.h"
#include "common/base/size_flag.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/monitoring/monitoring_flags.h"
#include "common/rpc/credentials.h"
#include "common/rpc/daemon.h"
#include "server/access/identity.h"
#include "server/jobs/coordinator.h"
#include "server/metrics/cluster_metrics.h"
#include "server/rpc/server.h"

namespace talweg {
namespace {

void LogCredentials(const ServerConfig& config, spdlog::logger& log) {
  for (const Role role : {Role::kClient, Role::kWorker}) {
    log.info("credentials for {}s: {}", NameOf(role),
             Printable(CredentialsPath(config.state_directory, role).native()));
  }
}

absl::Status Initialise(const ServerConfig& config, spdlog::logger& log) {
  RETURN_IF_ERROR(EstablishIdentity(config.state_directory, config.identity).status());
  LogCredentials(config, log);
  if (config.identity.tls || !config.identity.new_tokens.empty()) {
    log.warn("a running server keeps its old certificate and tokens until it is restarted");
  }
  return absl::OkStatus();
}

Vitals VitalsOf(const Server& server, const ServerConfig& config) {
  const auto metrics = [&](MetricList& list) {
    AddJobMetrics(server.coordinator(), list);
    AddWorkerMetrics(server.scheduler(), list);
    AddProcessMetrics(config.state_directory, list);
    if (const auto expiry = server.certificate_expiry()) {
      list.Add("talweg_certificate_expiry_timestamp_seconds", "When the certificate expires.",
               expiry->time_since_epoch().count());
    }
  };
  // These take the locks that all calls need, so a stuck server does not answer.
  const auto health = [&] {
    server.scheduler().Workers();
    return server.coordinator().CountJobs().status();
  };
  return {metrics, health};
}

absl::Status Serve(const ServerConfig& config, const MonitoringFlags& monitoring,
                   const std::stop_token& stop, spdlog::logger& log) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Server> server, Server::Start(config, log));
  ASSIGN_OR_RETURN(const auto metrics_port, monitoring.Open(VitalsOf(*server, config), log));
  if (config.insecure) {
    log.warn("--insecure: whoever reaches the port can read the data and run jobs");
  } else if (config.identity.file.empty()) {
    LogCredentials(config, log);
  }
  log.info("listening on {}", server->address().ToString());
  std::latch stopped(1);
  const std::stop_callback on_stop(stop, [&] { stopped.count_down(); });
  stopped.wait();
  return absl::OkStatus();
}

void DeclareAccessFlags(CLI::App& app, ServerConfig& config, bool& only_init) {
  app.option_defaults()->group("Access");
  IdentityOptions& identity = config.identity;
  CLI::Option* insecure = app.add_flag("--insecure", config.insecure, "No TLS and no tokens");
  CLI::Option* init =
      app.add_flag("--init", only_init, "Only write the credentials files")->excludes(insecure);
  app.add_option("--replace-token")
      ->description("With --init: give this role a new token")
      ->type_name("ROLE")
      ->check(CLI::IsMember({"client", "worker"}))
      ->each([&](const std::string& role) {
        identity.new_tokens.push_back(role == "client" ? Role::kClient : Role::kWorker);
      })
      ->take_all()
      ->needs(init);
  app.add_option("--credentials", identity.file, "A server.credentials to use, and never write")
      ->type_name("FILE")
      ->default_str("")
      ->excludes(insecure, init);

  const auto tls_flag = [&](const char* name, const char* type, auto member, const char* help) {
    const auto set = [&identity, member](const std::string& value) {
      if (!identity.tls) identity.tls.emplace();
      *identity.tls.*member = value;
    };
    return app.add_option_function<std::string>(name, set, help)->type_name(type);
  };
  CLI::Option* certificate = tls_flag("--tls-cert", "FILE", &TlsFiles::certificate,
                                      "Your own certificate in PEM, followed by any intermediates");
  CLI::Option* key = tls_flag("--tls-key", "FILE", &TlsFiles::key, "Its private key");
  certificate->needs(key)->excludes(insecure);
  key->needs(certificate);
  tls_flag("--tls-ca", "FILE", &TlsFiles::roots, "Its root, unless --tls-cert ends with that")
      ->needs(certificate);
  tls_flag("--tls-name", "NAME", &TlsFiles::name, "The name that peers check (default: its first)")
      ->needs(certificate);
}

int Main(int argc, char** argv) {
  ServerConfig config{.state_directory = DefaultStateDirectory(), .threads = UsableCpus()};
  std::string listen = config.listen.ToString();
  bool init = false;
  std::string memory;
  std::string cache_size;

  CLI::App app("Holds the weights of talweg's jobs. Workers and clients dial it.", "talweg-server");
  app.footer("Example:\n  talweg-server --listen 0.0.0.0:7070 --state-dir /var/lib/talweg");
  app.set_version_flag("--version", app.get_name() + " " + Version());
  app.option_defaults()->always_capture_default();
  app.add_option("--listen", listen, "Where to listen; port 0 takes any free port")
      ->type_name("HOST:PORT");
  app.add_option("--state-dir", config.state_directory, "Where jobs and credentials are kept")
      ->type_name("DIR");
  app.add_option("--threads", config.threads, "Threads for the arithmetic on the weights")
      ->check(CLI::Range(1, 4096));
  app.add_option("--memory", memory, "For the weights of running jobs (default: 80% of all)")
      ->type_name("SIZE");
  app.add_option("--cache-size", cache_size, "For ended jobs' uploads (default: 10% of the disk)")
      ->type_name("SIZE");
  MonitoringFlags monitoring(app);
  DeclareAccessFlags(app, config, init);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  return RunDaemon(
      app.get_name(), [&](const std::stop_token& stop, spdlog::logger& log) -> absl::Status {
        if (monitoring.probing()) return monitoring.Probe();
        ASSIGN_OR_RETURN(config.listen, ParseAddress(listen));
        if (!memory.empty()) {
          ASSIGN_OR_RETURN(config.memory, ParseSizeFlag("--memory", memory));
        }
        if (!cache_size.empty()) {
          ASSIGN_OR_RETURN(config.cache_bytes, ParseSizeFlag("--cache-size", cache_size));
        }
        return init ? Initialise(config, log) : Serve(config, monitoring, stop, log);
      });
}

}  // namespace
}  // namespace talweg

int main(int argc, char** argv) {
  talweg::KeepFreedMemory();
  return talweg::Main(argc, argv);
}
