#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <vector>

#include "talweg/internal/link.pb.h"

namespace talweg {

using WorkerId = uint64_t;

// What other threads have to tell a job's thread. Thread-safe.
class Mailbox {
 public:
  struct Letter {
    WorkerId worker;
    internal::Report report;
  };

  void Post(Letter letter);
  // Ends the current or the next Collect, even with no letters.
  void Ring();
  std::vector<Letter> Collect();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> rung_ = false;
  std::vector<Letter> letters_;
};

}  // namespace talweg
