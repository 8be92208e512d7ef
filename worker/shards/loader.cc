#include "worker/shards/loader.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <set>

#include "common/base/status.h"
#include "common/data/row_reader.h"
#include "common/link/merge_features.h"
#include "common/model/label_rule.h"
#include "worker/cache/cache_entry.h"
#include "worker/cache/shard_cache.h"
#include "worker/shards/shard_builder.h"

namespace talweg {
namespace {

// One shard on its way.
struct Loading {
  uint32_t number;
  std::vector<int> pieces;
  uint64_t bytes = 0;
  internal::CacheLabel label;
  std::shared_ptr<BlockKeeper> keeper;  // Null unless it is parsed.
  std::unique_ptr<ShardBuilder> builder;
  std::optional<LoadedShard> loaded;
};

// The text, the ParsedRows and the block of one piece, if its cells are about as short as can be.
uint64_t BytesToParse(const internal::Load& load) {
  uint64_t longest = 0;
  for (const internal::Piece& piece : load.pieces()) {
    longest = std::max(longest, piece.end() - piece.begin());
  }
  const v1::Encoding& table = load.layout().encoding();
  if (table.columns().empty()) return 10 * longest;
  return 20 * longest * (1 + table.crosses_size() / (1 + table.columns_size()));
}

void NoteSmallKeys(LoadedShard& shard) {
  Bitmap& small = shard.parsed.small_keys = Bitmap(shard.parsed.slots.small);
  for (const uint64_t key : shard.summary.keys()) {
    if (key < small.size()) small.Add(key);
  }
}

class Loader {
 public:
  Loader(const internal::Load& load, uint64_t data, std::span<const uint32_t> numbers,
         const LoadTools& tools)
      : load_(load),
        tools_(tools),
        cache_(tools.resources.cache()),
        buffers_(tools.resources.memory(), MemoryUse::kParsing),
        merged_memory_(tools.resources.memory(), MemoryUse::kJob),
        row_holder_(tools.resources.memory(), [this] { return Spill(); }) {
    std::vector<internal::CacheLabel> labels(numbers.size());
    if (cache_ != nullptr) labels = LabelShards(load, data, numbers);
    for (size_t i = 0; i < numbers.size(); ++i) {
      Loading& shard = shards_.emplace_back(Loading{.number = numbers[i]});
      shard.label = std::move(labels[i]);
      for (int p = static_cast<int>(shard.number); p < load.pieces_size(); p += load.shards()) {
        shard.pieces.push_back(p);
        shard.bytes += load.pieces(p).end() - load.pieces(p).begin();
      }
    }
  }

  absl::StatusOr<std::map<uint32_t, LoadedShard>> Run() && {
    // The buffers of a thread also cover a mapped block, or the check of an entry.
    MemoryBudget& memory = tools_.resources.memory();
    const uint64_t each = BytesToParse(load_) + 1;
    threads_ = std::clamp<uint64_t>(memory.room() / 2 / each, 1, tools_.pool.threads());
    RETURN_IF_ERROR(buffers_.Resize(threads_ * each, "parsing a piece of a file", tools_.stop));

    // A shard's dictionary takes up to some ten times its text. The first shards show how much.
    uint64_t dictionary = 0;
    for (const Loading& shard : shards_) dictionary = std::max(dictionary, 10 * shard.bytes);
    for (std::span<Loading> rest = shards_; !rest.empty();) {
      const size_t count = std::clamp<size_t>(memory.room() / 2 / (dictionary + 1), 1, rest.size());
      const std::span group = rest.first(count);
      rest = rest.subspan(count);
      RETURN_IF_ERROR(LoadGroup(group));
      dictionary = 0;
      // While a dictionary is built, it takes about twice as much.
      for (const Loading& shard : group) {
        dictionary = std::max(dictionary, 2 * shard.loaded->parsed.memory->bytes());
      }
      if (dictionary * shards_.size() > memory.room() / 4) RETURN_IF_ERROR(MergeGroup(group));
    }

    const std::scoped_lock lock(finished_mutex_);
    finished_ = 0;
    std::map<uint32_t, LoadedShard> loaded;
    for (Loading& shard : shards_) loaded.emplace(shard.number, *std::move(shard.loaded));
    if (!merged_.keys().empty()) {
      LoadedShard& first = loaded.begin()->second;  // Whichever it is, it reports them.
      MergeFeatures(merged_, first.summary);
      first.parsed.memory->Join(std::move(merged_memory_));
    }
    return loaded;
  }

 private:
  using Step = std::function<absl::Status(size_t)>;

  absl::Status LoadGroup(std::span<Loading> group) {
    if (cache_ != nullptr) {
      RETURN_IF_ERROR(ForEach(group.size(), [&](size_t i) { return LookUp(group[i]); }));
      RETURN_IF_ERROR(OpenFilesOfCachedShards(group));
    }
    RETURN_IF_ERROR(ParseMissing(group, load_.may_round()));
    RETURN_IF_ERROR(ParseMissing(group, false));  // Those that rounding has blurred.
    tools_.pool.ParallelFor(group.size(), [&](size_t i) { NoteSmallKeys(*group[i].loaded); });

    std::vector<ShardCache::NewEntry> entries;
    for (Loading& shard : group) {
      if (!shard.builder) continue;
      shard.loaded->parsed.drafts = shard.builder->TakeDrafts();
      if (cache_ != nullptr && !shard.pieces.empty()) {
        entries.push_back({std::move(shard.label), *shard.loaded, shard.keeper});
      }
    }
    if (cache_ != nullptr) cache_->Add(std::move(entries));
    const std::scoped_lock lock(finished_mutex_);
    finished_ += group.size();
    return absl::OkStatus();
  }

  absl::Status Spill() {
    const std::scoped_lock lock(finished_mutex_);
    const std::shared_ptr keeper = tools_.resources.ScratchKeeper();
    for (size_t i = 0; i < finished_; ++i) {
      for (DraftBlock& draft : shards_[i].loaded->parsed.drafts) {
        RETURN_IF_ERROR(keeper->Spill(draft.kept));
      }
    }
    return absl::OkStatus();
  }

  // Keeps one list of features for all shards, so that the memory does not grow with their number.
  absl::Status MergeGroup(std::span<Loading> group) {
    if (cache_ != nullptr) cache_->Flush();  // It has copies of the summaries.
    for (Loading& shard : group) {
      internal::ShardSummary& summary = shard.loaded->summary;
      MemoryLease& lease = *shard.loaded->parsed.memory;
      const MemoryLease spent = lease.Split(kSummaryBytesPerFeature * summary.keys_size());
      MergeFeatures(summary, merged_);
      // The list, and its copy in the next merge or on the way out.
      RETURN_IF_ERROR(
          merged_memory_.Resize(uint64_t{24} * merged_.keys_size(), kDictionaryName, tools_.stop));
    }
    return absl::OkStatus();
  }

  // Runs the steps [0, count) in order, with a Step for each thread. Returns the earliest failure.
  absl::Status ForEachWith(size_t count, absl::FunctionRef<Step()> make_step) const {
    std::atomic<size_t> next = 0;
    std::mutex mutex;
    std::map<size_t, absl::Status> failures;
    tools_.pool.ParallelFor(std::min(threads_, count), [&](size_t) {
      const Step step = make_step();
      for (size_t i = next++; i < count && !tools_.stop.stop_requested(); i = next++) {
        if (absl::Status status = step(i); !status.ok()) {
          next = count;  // Earlier steps have all been started.
          const std::scoped_lock lock(mutex);
          failures[i] = std::move(status);
        }
      }
    });
    if (tools_.stop.stop_requested()) return absl::CancelledError();
    return failures.empty() ? absl::OkStatus() : failures.begin()->second;
  }

  absl::Status ForEach(size_t count, const Step& step) const {
    return ForEachWith(count, [&] { return step; });
  }

  absl::Status LookUp(Loading& shard) const {
    if (shard.pieces.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(shard.loaded, cache_->Find(shard.label.key(), tools_.stop));
    // If the labels do not suit the loss, the readers say where.
    if (shard.loaded && !shard.loaded->Satisfies(LabelRuleFor(load_.loss()))) shard.loaded.reset();
    if (!shard.loaded) return absl::OkStatus();
    tools_.on_progress(shard.bytes, /*parsed=*/false);
    if (shard.loaded->parsed.cache_pin->is_open()) return absl::OkStatus();
    // A small entry is not worth an open file.
    const std::shared_ptr keeper = tools_.resources.ScratchKeeper();
    for (DraftBlock& draft : shard.loaded->parsed.drafts) {
      ASSIGN_OR_RETURN(draft.kept, keeper->Keep(draft.kept.Open()));
    }
    return absl::OkStatus();
  }

  // A file that has changed or gone fails the job, whether or not its rows are at hand.
  absl::Status OpenFilesOfCachedShards(std::span<const Loading> group) const {
    std::set<uint32_t> files;
    for (const Loading& shard : group) {
      if (!shard.loaded) continue;
      for (const int piece : shard.pieces) files.insert(load_.pieces(piece).file());
    }
    for (const uint32_t number : files) {
      const internal::FileLayout& file = load_.layout().files(static_cast<int>(number));
      RETURN_IF_ERROR(tools_.files.Open(file.id(), file.size()).status());
    }
    return absl::OkStatus();
  }

  std::shared_ptr<BlockKeeper> MakeKeeper() const {
    if (cache_ == nullptr) return tools_.resources.ScratchKeeper();
    // Rows that do not fit go straight into the shard's entry.
    return std::make_shared<BlockKeeper>(tools_.resources.memory(),
                                         [cache = cache_] { return cache->folder().CreateFile(); });
  }

  // Leaves out the shards that rounding has blurred.
  absl::Status ParseMissing(std::span<Loading> group, bool may_round) {
    const LabelRule rule = LabelRuleFor(load_.loss());
    const size_t columns = load_.layout().encoding().columns_size();
    std::vector<Loading*> missing;
    std::vector<std::pair<int, ShardBuilder*>> pieces;
    for (Loading& shard : group) {
      if (shard.loaded) continue;
      missing.push_back(&shard);
      shard.keeper = MakeKeeper();
      shard.builder = std::make_unique<ShardBuilder>(
          ShardBuilder::Plan{shard.pieces.size(), shard.bytes, columns, may_round, rule},
          *shard.keeper, tools_.resources.memory(), tools_.stop);
      for (const int piece : shard.pieces) pieces.emplace_back(piece, shard.builder.get());
    }
    std::ranges::sort(pieces);
    RETURN_IF_ERROR(ForEachWith(pieces.size(), [&]() -> Step {
      const std::shared_ptr<RowReader> reader = MakeRowReader(load_.layout(), tools_.files, rule);
      return [&, reader, rows = ParsedRows()](size_t i) mutable {
        const auto [number, builder] = pieces[i];
        const internal::Piece& piece = load_.pieces(number);
        RETURN_IF_ERROR(reader->Read(piece, rows));
        RETURN_IF_ERROR(builder->Add(number / load_.shards(), rows));
        tools_.on_progress(piece.end() - piece.begin(), /*parsed=*/true);
        return absl::OkStatus();
      };
    }));
    return ForEach(missing.size(), [&](size_t i) -> absl::Status {
      ASSIGN_OR_RETURN(missing[i]->loaded, missing[i]->builder->Summarise());
      if (!missing[i]->loaded) missing[i]->builder.reset();
      return absl::OkStatus();
    });
  }

  const internal::Load& load_;
  const LoadTools& tools_;
  ShardCache* const cache_;
  MemoryLease buffers_;  // It goes last: while it is held, others wait for the dictionaries.
  std::vector<Loading> shards_;
  size_t threads_ = 1;
  internal::ShardSummary merged_;  // Only keys and counts.
  MemoryLease merged_memory_;
  std::mutex finished_mutex_;
  size_t finished_ = 0;  // So many shards have left their builders.
  RowHolder row_holder_;
};

}  // namespace

absl::StatusOr<std::map<uint32_t, LoadedShard>> LoadShards(const internal::Load& load,
                                                           uint64_t data,
                                                           std::span<const uint32_t> shards,
                                                           const LoadTools& tools) {
  absl::StatusOr<std::map<uint32_t, LoadedShard>> loaded;
  RETURN_IF_ERROR(tools.resources.load_gate().Pass(tools.stop, [&] {
    loaded = Loader(load, data, shards, tools).Run();
    return loaded.status();
  }));
  return loaded;
}

}  // namespace talweg
