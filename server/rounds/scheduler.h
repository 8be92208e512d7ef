#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/link/link.h"
#include "talweg/v1/job.pb.h"

namespace talweg {

using WorkerId = uint64_t;

// Places shards on workers and runs rounds on them. Thread-safe.
class Scheduler {
 public:
  // FailedPrecondition if the worker speaks another protocol. Orders may be sent before this
  // returns, and for a moment after RemoveWorker.
  absl::StatusOr<WorkerId> AddWorker(const internal::Hello& hello, std::string address,
                                     std::shared_ptr<OrderSender> link);
  void RemoveWorker(WorkerId worker);
  void Receive(WorkerId worker, internal::Report report);
  std::vector<v1::WorkerStatus> Workers() const;
};

}  // namespace talweg
