#include "common/monitoring/metrics_port.h"

#include <httplib.h>

#include <chrono>
#include <utility>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/monitoring/plain_http.h"

namespace talweg {
namespace {

constexpr int kThreads = 4;
// How long a silent caller can hold a thread, and so delay the daemon's exit.
constexpr int kPatienceSeconds = 1;
constexpr int kProbePatienceSeconds = 4;

std::string HostWithoutBrackets(const Address& address) {
  const std::string& host = address.host;
  return host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
}

void Answer(const Vitals& vitals, const httplib::Request& request, httplib::Response& response) {
  if (request.method != "GET" && request.method != "HEAD") {
    response.set_header("Allow", "GET, HEAD");
    AnswerInText(response, 405, "only GET and HEAD are allowed");
  } else if (request.path == "/metrics") {
    MetricList metrics;
    vitals.metrics(metrics);
    response.status = 200;
    response.set_content(metrics.Text(), "text/plain; version=0.0.4; charset=utf-8");
  } else if (request.path == "/healthz") {
    const absl::Status health = vitals.health();
    AnswerInText(response, health.ok() ? 200 : 503, health.ok() ? "ok" : MessageOf(health));
  } else {
    AnswerInText(response, 404, "there are only /metrics and /healthz");
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<MetricsPort>> MetricsPort::Open(Address address, Vitals vitals) {
  auto http = std::make_unique<httplib::Server>();
  http->new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  http->set_keep_alive_timeout(kPatienceSeconds);
  http->set_read_timeout(kPatienceSeconds);
  http->set_write_timeout(kPatienceSeconds);
  http->set_default_headers({{"X-Content-Type-Options", "nosniff"}});
  AnswerAllWith(*http, [vitals = std::move(vitals)](const httplib::Request& request,
                                                    httplib::Response& response) {
    Answer(vitals, request, response);
  });

  const std::string asked = address.ToString();
  address.port = BindPort(*http, HostWithoutBrackets(address), address.port);
  if (address.port < 0) {
    return absl::UnavailableError(fmt::format(
        "cannot serve metrics on {}: the port is in use or reserved, or the host is not this "
        "machine",
        asked));
  }
  return std::unique_ptr<MetricsPort>(new MetricsPort(std::move(http), std::move(address)));
}

MetricsPort::MetricsPort(std::unique_ptr<httplib::Server> http, Address address)
    : http_(std::move(http)),
      address_(std::move(address)),
      serving_(std::async(std::launch::async, [this] { http_->listen_after_bind(); })) {}

MetricsPort::~MetricsPort() {
  // stop() does nothing until the thread has begun to listen.
  while (!http_->is_running()) {
    if (serving_.wait_for(std::chrono::milliseconds(1)) == std::future_status::ready) return;
  }
  http_->stop();
  serving_.wait();
}

absl::Status ProbeHealth(const Address& address) {
  httplib::Client client(HostWithoutBrackets(address), address.port);
  client.set_connection_timeout(kProbePatienceSeconds);
  client.set_read_timeout(kProbePatienceSeconds);
  const httplib::Result answer = client.Get("/healthz");
  if (!answer) {
    return absl::UnavailableError(fmt::format("nothing answers on {}", address.ToString()));
  }
  if (answer->status == 200) return absl::OkStatus();
  return absl::UnavailableError(
      fmt::format("not healthy: {}", Quoted(answer->body.substr(0, answer->body.find('\n')))));
}

}  // namespace talweg
