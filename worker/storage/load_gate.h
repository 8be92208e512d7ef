#pragma once

#include <atomic>
#include <cstdint>
#include <shared_mutex>
#include <stop_token>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace talweg {

// How much memory a load takes shows only as it goes. So loads run side by side, and one that runs
// out of memory in company is repeated alone. Thread-safe.
class LoadGate {
 public:
  absl::Status Pass(const std::stop_token& stop, absl::FunctionRef<absl::Status()> load);

 private:
  std::shared_timed_mutex mutex_;
  std::atomic<uint64_t> entered_ = 0;
  std::atomic<uint64_t> left_ = 0;
};

}  // namespace talweg
