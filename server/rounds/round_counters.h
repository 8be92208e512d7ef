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

 private:
  mutable std::mutex mutex_;
  std::string waiting_for_;
};

}  // namespace talweg
