#pragma once

#include <spdlog/fwd.h>

#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "common/rpc/address.h"
#include "server/access/identity.h"

namespace talweg {

class Coordinator;
class Scheduler;

struct ServerConfig {
  Address listen;  // Port 0 takes any free port.
  std::filesystem::path state_directory;
  bool insecure = false;
  IdentityOptions identity;
  int threads = 1;  // For the arithmetic on the weights.
  // For the weights of running jobs. By default four fifths of the usable memory.
  std::optional<uint64_t> memory;
  // See UploadLimits.
  std::optional<uint64_t> cache_bytes;
};

// A coordinator and a scheduler behind a gRPC port. It serves until it is destroyed.
class Server {
 public:
  // `log` outlives the server.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerConfig& config,
                                                       spdlog::logger& log);
  // Has the jobs write a checkpoint, and ends all calls.
  ~Server();

  // With the port that was bound.
  const Address& address() const { return address_; }
  const Coordinator& coordinator() const;
  const Scheduler& scheduler() const;
  // None if it runs --insecure.
  std::optional<std::chrono::sys_seconds> certificate_expiry() const;

 private:
  struct Parts;

  Server(std::unique_ptr<Parts> parts, Address address);

  std::unique_ptr<Parts> parts_;
  Address address_;
};

}  // namespace talweg
