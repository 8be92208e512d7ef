#pragma once

#include <functional>
#include <future>
#include <memory>

#include "absl/status/statusor.h"
#include "common/monitoring/metric_list.h"
#include "common/rpc/address.h"

namespace httplib {
class Server;
}

namespace talweg {

// What a daemon tells its monitors. Both are called from any thread.
struct Vitals {
  std::function<void(MetricList&)> metrics;
  std::function<absl::Status()> health;
};

// Serves /metrics and /healthz over plain HTTP until it is destroyed.
class MetricsPort {
 public:
  // Port 0 takes any free port.
  static absl::StatusOr<std::unique_ptr<MetricsPort>> Open(Address address, Vitals vitals);
  ~MetricsPort();

  // With the port that was bound.
  const Address& address() const { return address_; }

 private:
  MetricsPort(std::unique_ptr<httplib::Server> http, Address address);

  std::unique_ptr<httplib::Server> http_;
  Address address_;
  std::future<void> serving_;
};

// Asks a MetricsPort for its /healthz.
absl::Status ProbeHealth(const Address& address);

}  // namespace talweg
