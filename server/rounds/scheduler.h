#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/link/link.h"
#include "server/rounds/mailbox.h"
#include "server/rounds/timekeeper.h"
#include "talweg/v1/job.pb.h"

namespace talweg {

struct SchedulerOptions {
  // Takes a line about a worker that failed or fell behind. It is called by the jobs' threads.
  std::function<void(const std::string&)> log;
  // Whether answers are searched for numbers that no task could have given. That takes a pass over
  // each, which a worker in the same process is not worth.
  bool check_numbers = true;
  // For a server that restarts: until this long after the start, a job waits for the workers that
  // have its shards cached, rather than have the first that returns parse them all.
  double settling_seconds = 0;
  std::shared_ptr<Timekeeper> time = std::make_shared<Timekeeper>();
};

// Knows the connected workers, and routes their reports to the jobs' rounds. Thread-safe.
class Scheduler {
 public:
  explicit Scheduler(SchedulerOptions options = {}) : options_(std::move(options)) {}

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
    // As in Hello.
    uint64_t process = 0;
    bool remote = false;
    Instant slow_until;
  };
  using Members = std::map<WorkerId, Member>;

  Members members() const;
  // Changes whenever the members do; then every mailbox rings.
  uint64_t epoch() const { return epoch_; }
  void OpenJob(const std::string& job, std::shared_ptr<Mailbox> mailbox);
  void CloseJob(const std::string& job);
  void CountShards(WorkerId worker, int change);
  const SchedulerOptions& options() const { return options_; }
  Instant Now() const { return options_.time->Now(); }
  bool expects_workers() const { return Now() < settled_; }

  // Which shards of `data`, as in Order, a worker is thought to have cached.
  std::vector<bool> Cached(WorkerId worker, uint64_t data, uint32_t shards) const;
  void NoteCached(WorkerId worker, uint64_t data, std::span<const uint32_t> shards);

  // Has new jobs avoid a worker, and returns until when. That is `seconds` from now, doubled for
  // each time that the worker was slow of late.
  Instant MarkSlow(WorkerId worker, double seconds);

  // Jobs that may be killing workers run one at a time. This joins their queue, and tells whether
  // the job is at its head.
  bool AwaitTrial(const std::string& job);
  void LeaveTrial(const std::string& job);

 private:
  struct Record {
    Member member;
    std::deque<internal::Holding> holdings;  // The latest first.
    int relapses = 0;
  };

  void RingAll();

  const SchedulerOptions options_;
  const Instant settled_ = After(Now(), options_.settling_seconds);
  mutable std::mutex mutex_;
  std::map<WorkerId, Record> records_;
  WorkerId last_id_ = 0;
  std::atomic<uint64_t> epoch_ = 1;
  std::map<std::string, std::shared_ptr<Mailbox>> mailboxes_;
  std::deque<std::string> suspects_;
};

}  // namespace talweg
