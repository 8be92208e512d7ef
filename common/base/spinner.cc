#include "common/base/spinner.h"

#include <chrono>
#include <thread>

namespace talweg {

void Spinner::Await(absl::FunctionRef<bool()> done) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::microseconds kPatience(200);
  constexpr std::chrono::microseconds kShortestSlice(750);
  if (done()) return;
  if (resting_calls_ > 0) {
    --resting_calls_;
    return;
  }
  const Clock::time_point start = Clock::now();
  Clock::duration spent{};
  for (; !done() && spent < kPatience; spent = Clock::now() - start) std::this_thread::yield();
  if (spent > kShortestSlice && done()) resting_calls_ = kRestingCalls;
}

}  // namespace talweg
