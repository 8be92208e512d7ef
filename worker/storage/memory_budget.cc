#include "worker/storage/memory_budget.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "common/base/allocator.h"
#include "common/base/memory.h"
#include "common/base/status.h"

namespace talweg {
namespace {

// Code, stacks and the connection.
constexpr uint64_t kProgramBytes = 22'000'000;

// After so many, the rows that are left must be the caller's own.
constexpr int kMostEvictions = 100;

// The gaps between malloc's blocks.
uint64_t Slack(uint64_t limit) { return limit / 16; }

}  // namespace

MemoryLease::MemoryLease(MemoryLease&& other) noexcept
    : budget_(other.budget_), use_(other.use_), bytes_(std::exchange(other.bytes_, 0)) {}

MemoryLease::~MemoryLease() {
  if (bytes_ > 0) budget_.Give(use_, bytes_);
}

MemoryLease MemoryLease::Split(uint64_t bytes) {
  MemoryLease part(budget_, use_);
  part.bytes_ = bytes;
  bytes_ -= bytes;
  return part;
}

absl::Status MemoryLease::Resize(uint64_t bytes, std::string_view what,
                                 const std::stop_token& stop) {
  if (bytes > bytes_) RETURN_IF_ERROR(budget_.Take(use_, bytes - bytes_, what, stop));
  if (bytes < bytes_) budget_.Give(use_, bytes_ - bytes);
  bytes_ = bytes;
  return absl::OkStatus();
}

bool MemoryLease::TryGrow(uint64_t bytes, bool anywhere) {
  if (!budget_.TryTakeRows(bytes, anywhere)) return false;
  bytes_ += bytes;
  return true;
}

RowHolder::RowHolder(MemoryBudget& budget, std::function<absl::Status()> let_go) : budget_(budget) {
  const std::scoped_lock lock(budget_.holders_mutex_);
  place_ = budget_.holders_.insert(budget_.holders_.end(), std::move(let_go));
}

RowHolder::~RowHolder() {
  const std::scoped_lock lock(budget_.holders_mutex_);
  budget_.holders_.erase(place_);
}

MemoryBudget::MemoryBudget(uint64_t limit, uint64_t most_rows)
    : limit_(limit),
      room_(limit - std::min(limit, kProgramBytes + Slack(limit))),
      most_rows_(std::min(most_rows, room_ / 2)),
      statm_(is_limited() ? open("/proc/self/statm", O_RDONLY | O_CLOEXEC) : -1) {}

uint64_t MemoryBudget::RoomForTasks() {
  const std::scoped_lock lock(mutex_);
  return room_ - used(MemoryUse::kJob);
}

absl::Status MemoryBudget::CheckRoomForTask(uint64_t bytes, std::string_view what) {
  const std::scoped_lock lock(mutex_);
  const uint64_t left = room_ - (used(MemoryUse::kParsing) > 0 ? 0 : used(MemoryUse::kJob));
  return bytes <= left ? absl::OkStatus() : Refusal(what, bytes, room_ - left);
}

uint64_t MemoryBudget::Used() {
  const std::scoped_lock lock(mutex_);
  return total();
}

absl::Status MemoryBudget::Take(MemoryUse use, uint64_t bytes, std::string_view what,
                                const std::stop_token& stop) {
  // A load grows its dictionary with its buffers in hand, so if that waited for other
  // loads, two could wait for each other. All other waits are for something that ends by itself.
  const bool waits_for_loads = use != MemoryUse::kJob;
  std::unique_lock lock(mutex_);
  ++waiting_;
  absl::Cleanup leave = [&] { --waiting_; };
  for (int evictions = 0;;) {
    // Loads take turns rather than leave no room for their dictionaries.
    const uint64_t parsing = used(MemoryUse::kParsing);
    const bool crowded = use == MemoryUse::kParsing && parsing > 0 && parsing + bytes > room_ / 2;
    if (!crowded && total() + bytes <= room_) break;
    const uint64_t fixed = used(MemoryUse::kJob) + (waits_for_loads ? 0 : parsing);
    if (fixed + bytes > room_) {
      // Most of a dictionary goes when its load ends, or fails.
      if (!waits_for_loads || parsing == 0 || bytes > room_) return Refusal(what, bytes, fixed);
    } else if (const uint64_t taken = fixed + used(MemoryUse::kRows); taken + bytes > room_) {
      if (evictions == kMostEvictions && !waits_for_loads) return Refusal(what, bytes, taken);
      lock.unlock();
      const absl::Status status = EvictRows(fixed + bytes);
      lock.lock();
      if (!status.ok()) {
        return absl::ResourceExhaustedError(
            fmt::format("a worker needs {} more for {}, but its --memory of {} is full, and rows "
                        "cannot move to disk: {}",
                        SizeText(bytes), what, SizeText(limit_), MessageOf(status)));
      }
      if (evictions++ == 0) continue;
    }
    // Rows on their way from one holder to another escape an eviction, and nothing signals their
    // arrival.
    const uint64_t before = total();
    given_.wait_for(lock, stop, std::chrono::milliseconds(20), [&] { return total() < before; });
    if (stop.stop_requested()) return absl::CancelledError();
  }
  used(use) += bytes;
  std::move(leave).Invoke();
  // Other tasks and loads may not have touched their memory yet.
  const uint64_t wanted = std::max(bytes, used(MemoryUse::kTask) + used(MemoryUse::kParsing));
  lock.unlock();
  ReturnIdleMemory(use == MemoryUse::kJob ? bytes : wanted);
  return absl::OkStatus();
}

bool MemoryBudget::TryTakeRows(uint64_t bytes, bool anywhere) {
  {
    const std::scoped_lock lock(mutex_);
    if (total() + bytes > room_) return false;
    if (!anywhere && (waiting_ > 0 || used(MemoryUse::kRows) + bytes > most_rows_)) return false;
    used(MemoryUse::kRows) += bytes;
  }
  ReturnIdleMemory(bytes);
  return true;
}

void MemoryBudget::Give(MemoryUse use, uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  used(use) -= bytes;
  if (waiting_ > 0) given_.notify_all();
}

absl::Status MemoryBudget::EvictRows(uint64_t wanted) {
  const std::scoped_lock holders_lock(holders_mutex_);
  for (const auto& let_go : holders_) {
    RETURN_IF_ERROR(let_go());
    const std::scoped_lock lock(mutex_);
    if (used(MemoryUse::kRows) + wanted <= room_) break;
  }
  return absl::OkStatus();
}

// malloc keeps what is freed, for speed, and its holes may not suit what comes next.
void MemoryBudget::ReturnIdleMemory(uint64_t wanted) const {
  std::array<char, 64> text{};
  if (!statm_.is_open() || pread(statm_.number(), text.data(), text.size() - 1, 0) <= 0) return;
  const char* second = std::strchr(text.data(), ' ');
  const uint64_t resident = std::strtoull(second, nullptr, 10) * sysconf(_SC_PAGESIZE);
  if (resident + wanted + Slack(limit_) > limit_) ReturnFreedMemory();
}

absl::Status MemoryBudget::Refusal(std::string_view what, uint64_t bytes, uint64_t taken) const {
  return absl::ResourceExhaustedError(fmt::format(
      "a worker needs {} more for {}, but has only {} left of its --memory of {}; raise --memory, "
      "or use fewer features or classes",
      SizeText(bytes), what, SizeText(room_ - taken), SizeText(limit_)));
}

}  // namespace talweg
