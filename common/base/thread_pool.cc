#include "common/base/thread_pool.h"

#include <algorithm>
#include <exception>

namespace talweg {

struct ThreadPool::Loop {
  absl::FunctionRef<void(size_t)> body;
  size_t count;
  std::thread::id owner = std::this_thread::get_id();
  size_t started = 0;
  size_t ended = 0;
  std::exception_ptr failure;  // Such as a lack of memory. It is thrown again in the owner.
};

ThreadPool::ThreadPool(int threads) {
  for (int i = 1; i < threads; ++i) helpers_.emplace_back([this] { Help(); });
}

ThreadPool::~ThreadPool() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    ++changes_;
  }
  changed_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void ThreadPool::ParallelFor(size_t count, absl::FunctionRef<void(size_t)> body) {
  if (count <= 1 || helpers_.empty()) {
    for (size_t i = 0; i < count; ++i) body(i);
    return;
  }
  Loop loop{.body = body, .count = count};
  std::unique_lock lock(mutex_);
  open_.push_back(&loop);
  ++changes_;
  changed_.notify_all();
  while (RunOne(loop, lock)) {
  }
  while (loop.ended < count) AwaitChange(lock);
  if (loop.failure) std::rethrow_exception(loop.failure);
}

bool ThreadPool::RunOne(Loop& loop, std::unique_lock<std::mutex>& lock) {
  if (loop.started == loop.count) return false;
  const size_t index = loop.started++;
  if (loop.started == loop.count) std::erase(open_, &loop);
  lock.unlock();
  try {
    loop.body(index);
    lock.lock();
  } catch (...) {
    lock.lock();
    loop.failure = std::current_exception();
  }
  if (++loop.ended == loop.count && loop.owner != std::this_thread::get_id()) {
    ++changes_;
    changed_.notify_all();
  }
  return true;
}

void ThreadPool::AwaitChange(std::unique_lock<std::mutex>& lock) {
  const size_t seen = changes_;
  lock.unlock();
  spinner_.Await([&] { return changes_ != seen; });
  lock.lock();
  changed_.wait(lock, [&] { return changes_ != seen; });
}

void ThreadPool::Help() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    if (open_.empty()) {
      AwaitChange(lock);
    } else {
      RunOne(*open_.front(), lock);
    }
  }
}

}  // namespace talweg
