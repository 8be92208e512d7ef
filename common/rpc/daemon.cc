#include "common/rpc/daemon.h"

#include <pthread.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <sys/resource.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <future>
#include <thread>

#include "common/base/status.h"
#include "common/rpc/channel.h"

namespace talweg {
namespace {

// Docker kills a container 10 seconds after it asks it to stop.
constexpr std::chrono::seconds kTimeToStop(8);

// Each connection and each uploaded file is an open file, and the usual soft limit is 1024.
void AllowManyFiles() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

int RunDaemon(const std::string& name, DaemonBody body) {
  // Every thread inherits the mask, so the signals wait for sigwait. That works for PID 1 too,
  // which has no default action for them.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // A closed log or a limit on file size fails one write, not the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  AllowManyFiles();
  SilenceGrpcLog();

  spdlog::logger log(name, std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
  log.set_pattern("%Y-%m-%dT%H:%M:%S.%e%z %n %^%l%$: %v");

  std::stop_source stop;
  std::promise<void> ended;
  std::thread watcher([&, end = ended.get_future()] {
    int signal = 0;
    sigwait(&signals, &signal);
    if (end.wait_for(std::chrono::seconds(0)) == std::future_status::ready) return;
    log.info("stopping on {}", signal == SIGINT ? "SIGINT" : "SIGTERM");
    stop.request_stop();
    if (end.wait_for(kTimeToStop) == std::future_status::ready) return;
    log.error("gave up waiting for the work in hand");
    std::_Exit(1);
  });

  const absl::Status status = body(stop.get_token(), log);
  ended.set_value();
  pthread_kill(watcher.native_handle(), SIGINT);
  watcher.join();
  if (status.ok()) return 0;
  log.error("{}", MessageOf(status));
  return absl::IsInvalidArgument(status) ? 2 : 1;
}

}  // namespace talweg
