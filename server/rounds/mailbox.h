#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "common/base/spinner.h"
#include "talweg/internal/link.pb.h"

namespace talweg {

using WorkerId = uint64_t;
using Instant = std::chrono::steady_clock::time_point;

// What other threads have to tell a job's thread. Thread-safe.
class Mailbox {
 public:
  struct Letter {
    WorkerId worker;
    internal::Report report;
    Instant arrived;
  };

  void Post(Letter letter);
  // Ends the current or the next Collect, even with no letters.
  void Ring();
  bool rung() const { return rung_; }
  std::vector<Letter> Collect(std::optional<Instant> deadline = std::nullopt);

 private:
  Spinner spinner_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> rung_ = false;
  std::vector<Letter> letters_;
};

}  // namespace talweg
