#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <utility>

namespace talweg {

// What other threads may read while rounds run.
class RoundCounters {
 public:
  // Empty unless the job lacks a worker.
  std::string WaitingFor() const {
    const std::scoped_lock lock(mutex_);
    return waiting_for_;
  }
  void SetWaitingFor(std::string what) {
    const std::scoped_lock lock(mutex_);
    waiting_for_ = std::move(what);
  }

  std::atomic<uint64_t> rounds = 0;
  std::atomic<uint64_t> bytes = 0;
  std::atomic<uint64_t> loaded_bytes = 0;
  std::atomic<uint64_t> parsed_bytes = 0;
  // The job has a checkpoint, or has lost a worker that had not refused it. So some worker may well
  // have room for it, even if all that are connected refuse.
  std::atomic<bool> has_run = false;

 private:
  mutable std::mutex mutex_;
  std::string waiting_for_;
};

}  // namespace talweg
