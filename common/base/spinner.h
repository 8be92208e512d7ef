#pragma once

#include <atomic>

#include "absl/functional/function_ref.h"

namespace talweg {

// Polls for a moment, ahead of a blocking wait. A solver's steps follow each other sooner than a
// sleeping core wakes up. Thread-safe.
class Spinner {
 public:
  // Polling leaves the core to any thread that has work. A busy one keeps it for a whole time
  // slice, whereas a sleeper would get it back when woken. So after such a loss, this many calls
  // do not poll.
  static constexpr int kRestingCalls = 256;

  void Await(absl::FunctionRef<bool()> done);

 private:
  std::atomic<int> resting_calls_ = 0;
};

}  // namespace talweg
