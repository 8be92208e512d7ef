#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/jobs/job_options.h"
#include "server/methods/method.h"

namespace talweg {

// About the most bytes that a job holds on the server while it solves, by their causes.
struct MemoryNeed {
  uint64_t total() const { return fit + folds * per_fold + staleness * per_round + validation; }

  PointShape shape;
  uint64_t fit = 0;
  uint64_t folds = 0;
  uint64_t per_fold = 0;
  uint64_t staleness = 0;
  uint64_t per_round = 0;
  uint64_t validation = 0;
};

// `validation_ratio` is the size of the validation files over that of the training files.
MemoryNeed NeedOf(const v1::JobSpec& spec, const DataSet& data, PointShape shape,
                  double validation_ratio);

// Keeps the running jobs within the server's memory, so that no job can take the others down with
// it. Thread-safe.
class ServerMemory {
 public:
  // A job, which outlives its share.
  struct Claimant {
    uint64_t bytes;
    // How long it has solved so far. All the time that it holds its share counts on top.
    FloatSeconds served;
    // Asks it to give up its share. Any thread may call it.
    std::function<void()> make_way;
  };
  // Gives its bytes back when it goes.
  using Share = std::shared_ptr<void>;

  explicit ServerMemory(uint64_t bytes) : total_(bytes), free_(bytes) {}

  // Refuses, with the numbers, what can never fit, and names the flag that would make it fit.
  absl::Status Admit(const MemoryNeed& need) const;
  // Waits until other jobs leave room, and tells `on_wait` why if it has to. Jobs that have had
  // much more time are asked to make way.
  absl::StatusOr<Share> Take(Claimant claimant, const std::stop_token& stop,
                             absl::FunctionRef<void(const std::string&)> on_wait);

 private:
  using Clock = std::chrono::steady_clock;

  struct Holder {
    Claimant job;
    Clock::time_point since;
  };

  void AskForRoom(const Claimant& claimant) const;

  const uint64_t total_;
  std::mutex mutex_;
  std::condition_variable_any freed_;
  uint64_t free_;
  std::list<Holder> holders_;
};

}  // namespace talweg
