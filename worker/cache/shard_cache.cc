#include "worker/cache/shard_cache.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <set>
#include <tuple>

#include "common/base/status.h"
#include "common/base/text.h"
#include "worker/cache/cache_entry.h"

namespace talweg {
namespace {

// Writing the rows takes about as long as parsing them, which a short job would feel.
constexpr std::chrono::seconds kLongestDelay(2);

// A job may have more tiny shards than a process may have open files.
void Pin(const BlockFile& file, const ParsedShard& shard) {
  uint64_t bytes = 0;
  for (const DraftBlock& draft : shard.drafts) bytes += draft.kept.facts().bytes;
  if (bytes < CacheFolder::kSmallEntryBytes) return;
  *shard.cache_pin = Descriptor(fcntl(file.descriptor().number(), F_DUPFD_CLOEXEC, 0));
}

}  // namespace

ShardCache::ShardCache(CacheFolder folder, uint64_t capacity, MemoryBudget& budget, Log info,
                       Log warn)
    : folder_(std::move(folder)),
      capacity_{.bytes = capacity, .small = kMostSmallEntries},
      budget_(budget),
      info_(std::move(info)),
      warn_(std::move(warn)),
      thread_([this](const std::stop_token& stop) { Work(stop); }),
      row_holder_(budget, [this] {
        Flush();
        return absl::OkStatus();
      }) {
  folder_.Trim(capacity_);
}

ShardCache::~ShardCache() {
  Hurry();
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::seconds(3), [&] { return done_ == pushed_; });
}

absl::StatusOr<std::optional<LoadedShard>> ShardCache::Find(const std::string& key,
                                                            const std::stop_token& stop) {
  {
    std::unique_lock lock(mutex_);
    if (unwritten_.contains(key)) Hurry(lock);
    changed_.wait(lock, stop, [&] { return !unwritten_.contains(key); });
  }
  const std::shared_ptr file = folder_.Use(key);
  if (!file) return std::nullopt;
  absl::StatusOr<LoadedShard> shard = ReadEntry(file, key, budget_, stop);
  if (absl::IsDataLoss(shard.status())) {
    warn_(fmt::format("dropped {} from the cache: {}", Printable(folder_.PathOf(key).native()),
                      MessageOf(shard.status())));
    folder_.Remove(key);
    return std::nullopt;
  }
  RETURN_IF_ERROR(shard.status());
  Pin(*file, shard->parsed);
  return *std::move(shard);
}

void ShardCache::Add(std::vector<NewEntry> entries) {
  if (!entries.empty()) Push({.entries = std::move(entries), .due = Clock::now() + kLongestDelay});
}

void ShardCache::Forget(std::vector<std::string> files) {
  if (files.empty()) return;
  Push({.forgotten_files = std::move(files)});
  Hurry();
}

void ShardCache::Push(Chore chore) {
  const std::scoped_lock lock(mutex_);
  for (const NewEntry& entry : chore.entries) unwritten_.emplace(entry.label.key(), entry.label);
  chores_.push_back(std::move(chore));
  ++pushed_;
  changed_.notify_all();
}

void ShardCache::Hurry() { Hurry(std::unique_lock(mutex_)); }

void ShardCache::Hurry(const std::unique_lock<std::mutex>& /*lock*/) {
  hurried_ = pushed_;
  changed_.notify_all();
}

void ShardCache::Flush() {
  std::unique_lock lock(mutex_);
  Hurry(lock);
  changed_.wait(lock, [&, pushed = pushed_] { return done_ >= pushed; });
}

void ShardCache::Work(const std::stop_token& stop) {
  // The job at hand comes before later ones. On Linux this is the priority of one thread.
  std::ignore = nice(10);
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return !chores_.empty(); }) && !stop.stop_requested()) {
    const Clock::time_point due = chores_.front().due;
    changed_.wait_until(lock, stop, due, [&] { return hurried_ > done_; });
    Chore chore = std::move(chores_.front());
    chores_.pop_front();
    lock.unlock();
    if (chore.entries.empty()) {
      RemoveFiles(chore.forgotten_files);
    } else {
      Write(std::move(chore.entries), stop);
    }
    lock.lock();
    ++done_;
    changed_.notify_all();
  }
}

void ShardCache::Write(std::vector<NewEntry> entries, const std::stop_token& stop) {
  const auto try_add = [&](const NewEntry& entry, CacheFolder::Usage& usage) {
    CacheFolder::Usage more = usage;
    more.Add(EntryBytes(entry.label, entry.shard));
    if (more.Within(capacity_)) usage = more;
    return more.Within(capacity_);
  };
  CacheFolder::Usage wanted;
  for (const NewEntry& entry : entries) try_add(entry, wanted);
  CacheFolder::Usage usage =
      folder_.Trim({capacity_.bytes - wanted.bytes, capacity_.small - wanted.small});

  for (NewEntry& entry : entries) {
    const std::string key = entry.label.key();
    if (try_add(entry, usage)) {
      const absl::Status status = Commit(std::move(entry), stop);
      if (!status.ok() && !failing_ && !stop.stop_requested()) {
        warn_(fmt::format("parsed shards are not cached: {}", MessageOf(status)));
      }
      failing_ = !status.ok();
    }
    const std::scoped_lock lock(mutex_);
    unwritten_.erase(unwritten_.find(key));
    changed_.notify_all();
  }
}

// There is no fsync: an entry that a power cut has torn fails its checksum.
absl::Status ShardCache::Commit(NewEntry entry, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const std::shared_ptr<BlockFile> file, entry.keeper->File());
  Pin(*file, entry.shard.parsed);
  const std::shared_ptr pin = entry.shard.parsed.cache_pin;
  absl::Status status = WriteEntry(entry.label, std::move(entry.shard), *entry.keeper, stop);
  if (status.ok()) status = file->Rename(folder_.PathOf(entry.label.key()));
  if (!status.ok()) *pin = Descriptor();
  folder_.Use(entry.label.key());
  return status;
}

void ShardCache::RemoveFiles(const std::vector<std::string>& files) {
  const std::set<std::string> forgotten(files.begin(), files.end());
  const auto is_forgotten = [&](const std::string& file) { return forgotten.contains(file); };
  size_t removed = 0;
  for (const CacheFolder::Entry& entry : folder_.List()) {
    const std::optional label = ReadLabel(folder_.Peek(entry.key));
    // One that cannot be read might have rows of these files.
    if (label && std::ranges::none_of(label->files(), is_forgotten)) continue;
    folder_.Remove(entry.key);
    ++removed;
  }
  if (removed > 0) info_(fmt::format("removed {} shards of deleted files from the cache", removed));
}

std::vector<internal::Holding> ShardCache::Holdings() {
  constexpr size_t kMostEntries = 2048;
  std::vector<uint64_t> latest_first;
  std::map<uint64_t, std::set<uint32_t>> shards;
  const auto note = [&](const internal::CacheLabel& label) {
    if (!shards.contains(label.data())) latest_first.push_back(label.data());
    shards[label.data()].insert(label.shard());
  };
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [key, label] : unwritten_) note(label);
  }
  std::vector entries = folder_.List();
  std::ranges::reverse(entries);
  for (const CacheFolder::Entry& entry :
       std::span(entries).first(std::min(entries.size(), kMostEntries))) {
    if (const std::optional label = ReadLabel(folder_.Peek(entry.key))) note(*label);
  }
  std::vector<internal::Holding> holdings;
  for (const uint64_t data : latest_first) {
    const std::set<uint32_t>& numbers = shards.at(data);
    holdings.emplace_back().set_data(data);
    holdings.back().mutable_shards()->Add(numbers.begin(), numbers.end());
  }
  return holdings;
}

}  // namespace talweg
