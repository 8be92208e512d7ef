#include "worker/storage/load_gate.h"

#include <chrono>
#include <mutex>

#include "absl/cleanup/cleanup.h"

namespace talweg {
namespace {

template <class Lock>
bool Acquire(Lock& lock, const std::stop_token& stop) {
  // ThreadSanitizer does not see a wait on the steady clock.
  while (!lock.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(20))) {
    if (stop.stop_requested()) return false;
  }
  return true;
}

}  // namespace

absl::Status LoadGate::Pass(const std::stop_token& stop, absl::FunctionRef<absl::Status()> load) {
  {
    std::shared_lock shared(mutex_, std::defer_lock);
    if (!Acquire(shared, stop)) return absl::CancelledError();
    const uint64_t left_before = left_;
    ++entered_;
    const absl::Cleanup leave = [&] { ++left_; };
    absl::Status status = load();
    const bool had_company = entered_ - left_before > 1;
    if (!absl::IsResourceExhausted(status) || !had_company) return status;
  }
  std::unique_lock alone(mutex_, std::defer_lock);
  return Acquire(alone, stop) ? load() : absl::CancelledError();
}

}  // namespace talweg
