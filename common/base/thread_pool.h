#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "common/base/spinner.h"

namespace talweg {

// Runs loops on several threads. The caller works too, so loops may nest, and any number of
// threads may start loops at once.
class ThreadPool {
 public:
  // `threads` counts the caller.
  explicit ThreadPool(int threads);
  ~ThreadPool();

  int threads() const { return static_cast<int>(helpers_.size()) + 1; }

  // Calls body(0) ... body(count - 1), started in that order, and returns when all have ended.
  void ParallelFor(size_t count, absl::FunctionRef<void(size_t)> body);

 private:
  struct Loop;

  // Runs one iteration with the lock released. False if `loop` has none left to start.
  bool RunOne(Loop& loop, std::unique_lock<std::mutex>& lock);
  void AwaitChange(std::unique_lock<std::mutex>& lock);
  void Help();

  Spinner spinner_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<size_t> changes_ = 0;
  std::vector<Loop*> open_;  // Loops with iterations left to start, oldest first.
  bool stopping_ = false;
  std::vector<std::thread> helpers_;
};

}  // namespace talweg
