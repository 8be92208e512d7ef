#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "talweg/internal/cache.pb.h"
#include "talweg/internal/link.pb.h"
#include "worker/cache/cache_folder.h"
#include "worker/shards/parsed_shard.h"
#include "worker/storage/memory_budget.h"

namespace talweg {

// Parsed shards on disk, for later jobs and processes. A thread of its own writes them, and no
// trouble with the disk fails a job. Thread-safe.
class ShardCache {
 public:
  using Log = std::function<void(std::string_view)>;

  static constexpr uint64_t kMostSmallEntries = 256;

  struct NewEntry {
    internal::CacheLabel label;
    LoadedShard shard;
    // Its file is from folder().CreateFile(), and has the blocks that are not in memory.
    std::shared_ptr<BlockKeeper> keeper;
  };

  ShardCache(CacheFolder folder, uint64_t capacity, MemoryBudget& budget, Log info, Log warn);
  // Goes on for a few seconds with what is still to be written.
  ~ShardCache();

  const CacheFolder& folder() const { return folder_; }

  // Nothing if there is no sound entry. It waits for one that is being written.
  absl::StatusOr<std::optional<LoadedShard>> Find(const std::string& key,
                                                  const std::stop_token& stop);

  // These two return at once, and take effect in order. New entries first wait a moment, unless
  // somebody needs them or their memory, or calls Hurry.
  void Add(std::vector<NewEntry> entries);
  // Removes the entries that have rows of any of these files.
  void Forget(std::vector<std::string> files);
  void Hurry();
  // Waits until they have taken effect.
  void Flush();

  // Of the most recently used entries. The latest come first, since the server keeps only some.
  std::vector<internal::Holding> Holdings();

 private:
  using Clock = std::chrono::steady_clock;

  struct Chore {
    std::vector<NewEntry> entries;
    std::vector<std::string> forgotten_files;
    Clock::time_point due;
  };

  void Hurry(const std::unique_lock<std::mutex>& lock);
  void Push(Chore chore);
  void Work(const std::stop_token& stop);
  void Write(std::vector<NewEntry> entries, const std::stop_token& stop);
  absl::Status Commit(NewEntry entry, const std::stop_token& stop);
  void RemoveFiles(const std::vector<std::string>& files);

  const CacheFolder folder_;
  const CacheFolder::Usage capacity_;
  MemoryBudget& budget_;
  const Log info_;
  const Log warn_;
  bool failing_ = false;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Chore> chores_;
  uint64_t pushed_ = 0;
  uint64_t hurried_ = 0;
  uint64_t done_ = 0;
  std::multimap<std::string, internal::CacheLabel> unwritten_;
  std::jthread thread_;
  RowHolder row_holder_;
};

}  // namespace talweg
