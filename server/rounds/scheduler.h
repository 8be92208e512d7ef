#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/link/link.h"
#include "server/rounds/mailbox.h"
#include "talweg/v1/job.pb.h"

namespace talweg {

// Knows the connected workers, and routes their reports to the jobs' rounds. Thread-safe.
class Scheduler {
 public:
  // FailedPrecondition if the worker speaks another protocol. Orders may be sent before this
  // returns, and for a moment after RemoveWorker.
  absl::StatusOr<WorkerId> AddWorker(const internal::Hello& hello, std::string address,
                                     std::shared_ptr<OrderSender> link);
  void RemoveWorker(WorkerId worker);
  void Receive(WorkerId worker, internal::Report report);
  std::vector<v1::WorkerStatus> Workers() const;
  // Has the connected workers drop what they have cached of these files.
  void Forget(const std::vector<std::string>& files) const;
  // Makes the jobs look at their placement again.
  void AnnounceChange();

  // For JobRounds:

  struct Member {
    v1::WorkerStatus status;
    std::shared_ptr<OrderSender> link;
  };
  using Members = std::map<WorkerId, Member>;

  Members members() const;
  // Changes whenever the members do; then every mailbox rings.
  uint64_t epoch() const { return epoch_; }
  void OpenJob(const std::string& job, std::shared_ptr<Mailbox> mailbox);
  void CloseJob(const std::string& job);
  void CountShards(WorkerId worker, int change);

 private:
  void RingAll();

  mutable std::mutex mutex_;
  Members members_;
  WorkerId last_id_ = 0;
  std::atomic<uint64_t> epoch_ = 1;
  std::map<std::string, std::shared_ptr<Mailbox>> mailboxes_;
};

}  // namespace talweg
