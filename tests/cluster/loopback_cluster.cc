#include "tests/cluster/loopback_cluster.h"

#include <spdlog/sinks/sink.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <stdexcept>

#include "client/remote_cluster.h"
#include "tests/support/status_matchers.h"
#include "worker/rpc/server_link.h"

namespace talweg {

class LoopbackCluster::Log final : public spdlog::sinks::sink {
 public:
  void log(const spdlog::details::log_msg& message) override {
    const std::lock_guard lock(mutex_);
    lines_.emplace_back(message.payload.data(), message.payload.size());
    changed_.notify_all();
  }
  void flush() override {}
  void set_pattern(const std::string& /*pattern*/) override {}
  void set_formatter(std::unique_ptr<spdlog::formatter> /*formatter*/) override {}

  std::string Await(std::string_view text, size_t count) {
    const auto has_text = [&](const std::string& line) { return line.find(text) != line.npos; };
    std::unique_lock lock(mutex_);
    const bool found = changed_.wait_for(lock, std::chrono::minutes(2), [&] {
      return static_cast<size_t>(std::ranges::count_if(lines_, has_text)) >= count;
    });
    std::string all = fmt::format("{}", fmt::join(lines_, "\n"));
    if (!found) throw std::runtime_error(fmt::format("no '{}' in the log:\n{}", text, all));
    return all;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::string> lines_;
};

LoopbackCluster::LoopbackCluster(int workers, bool insecure)
    : insecure_(insecure), lines_(std::make_shared<Log>()), log_("cluster", lines_) {
  server_ = Must(Server::Start(
      {.listen = {.port = 0}, .state_directory = state_.path(), .insecure = insecure}, log_));
  for (int i = 0; i < workers; ++i) {
    workers_.emplace_back([this, i](const std::stop_token& stop) {
      WorkForServer({.server = EndpointFor(Role::kWorker), .name = fmt::format("w{}", i)}, stop,
                    log_);
    });
  }
  AwaitLog("joined the server", workers);
  const Endpoint endpoint = EndpointFor(Role::kClient);
  client_ = Must(ConnectToServer({.address = endpoint.address.ToString(),
                                  .credentials = endpoint.credentials.value_or(""),
                                  .insecure = insecure}));
}

Endpoint LoopbackCluster::EndpointFor(Role role) const {
  if (insecure_) return {server_->address()};
  return {server_->address(), CredentialsPath(state_.path(), role)};
}

std::string LoopbackCluster::AwaitLog(std::string_view text, size_t count) const {
  return lines_->Await(text, count);
}

}  // namespace talweg
