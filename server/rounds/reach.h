#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "server/rounds/mailbox.h"

namespace talweg {

// Which workers can read which of a job's shards, where not all can read all. Whoever learns
// something new calls Scheduler::AnnounceChange. Thread-safe.
class Reach {
 public:
  virtual ~Reach() = default;

  // False also while it is not known yet.
  virtual bool CanRead(WorkerId worker, uint32_t shard) const = 0;
  // For the status of a job that waits because no worker can read this shard.
  virtual std::string Lack(uint32_t shard) const = 0;
  // An error here fails the job.
  virtual absl::Status Check() const = 0;
};

}  // namespace talweg
