#pragma once

#include <array>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <mutex>
#include <stop_token>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "common/data/files/descriptor.h"

namespace talweg {

class MemoryBudget;

enum class MemoryUse {
  kRows,     // They can move to disk.
  kJob,      // Dictionaries and indexes, which stay.
  kParsing,  // The buffers of a load.
  kTask,     // The vectors of one order.
};

// A number of bytes, at first none, that count against a budget while this object lives.
class MemoryLease {
 public:
  MemoryLease(MemoryBudget& budget, MemoryUse use) : budget_(budget), use_(use) {}
  MemoryLease(MemoryLease&& other) noexcept;
  ~MemoryLease();

  uint64_t bytes() const { return bytes_; }
  // Moves some of the bytes into a lease of their own.
  MemoryLease Split(uint64_t bytes);
  // Takes over the bytes of a lease for the same use.
  void Join(MemoryLease other) { bytes_ += std::exchange(other.bytes_, 0); }

  // To grow, it waits for tasks to end and sends rows to disk, so hold no kTask lease and nothing
  // that a RowHolder needs. If that cannot make room, it is ResourceExhausted and names `what`.
  absl::Status Resize(uint64_t bytes, std::string_view what, const std::stop_token& stop);

  // For rows, which get only a share of the memory unless `anywhere`. It never waits.
  bool TryGrow(uint64_t bytes, bool anywhere);

 private:
  MemoryBudget& budget_;
  MemoryUse use_;
  uint64_t bytes_ = 0;
};

// While it lives, a budget that runs short calls `let_go` to have rows moved out of memory.
class RowHolder {
 public:
  RowHolder(MemoryBudget& budget, std::function<absl::Status()> let_go);
  RowHolder(const RowHolder&) = delete;
  ~RowHolder();

 private:
  MemoryBudget& budget_;
  std::list<std::function<absl::Status()>>::iterator place_;
};

// Shares a worker's memory among its jobs. Thread-safe.
class MemoryBudget {
 public:
  static constexpr uint64_t kUnlimited = UINT64_MAX / 4;
  // Below this, the program and the buffers for one piece of a file do not fit.
  static constexpr uint64_t kLeastLimit = 48'000'000;

  // `limit` is for the whole process. Rows get half of the room, and at most `most_rows`.
  explicit MemoryBudget(uint64_t limit = kUnlimited, uint64_t most_rows = kUnlimited);

  bool is_limited() const { return limit_ != kUnlimited; }
  uint64_t limit() const { return limit_; }
  // What is left beside the program itself.
  uint64_t room() const { return room_; }
  // The most that a task could get now.
  uint64_t RoomForTasks();
  // Fails as MemoryLease::Resize would, without taking anything.
  absl::Status CheckRoomForTask(uint64_t bytes, std::string_view what);
  uint64_t Used();

 private:
  friend class MemoryLease;
  friend class RowHolder;

  uint64_t& used(MemoryUse use) { return used_[static_cast<size_t>(use)]; }
  uint64_t total() const { return used_[0] + used_[1] + used_[2] + used_[3]; }

  absl::Status Take(MemoryUse use, uint64_t bytes, std::string_view what,
                    const std::stop_token& stop);
  bool TryTakeRows(uint64_t bytes, bool anywhere);
  void Give(MemoryUse use, uint64_t bytes);
  absl::Status EvictRows(uint64_t wanted);
  void ReturnIdleMemory(uint64_t wanted) const;
  absl::Status Refusal(std::string_view what, uint64_t bytes, uint64_t taken) const;

  const uint64_t limit_;
  const uint64_t room_;
  const uint64_t most_rows_;
  const Descriptor statm_;

  std::mutex mutex_;
  std::condition_variable_any given_;
  std::array<uint64_t, 4> used_{};
  int waiting_ = 0;

  std::mutex holders_mutex_;
  std::list<std::function<absl::Status()>> holders_;
};

}  // namespace talweg
