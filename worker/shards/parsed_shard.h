#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/data/files/descriptor.h"
#include "common/data/row_reader.h"
#include "common/link/bitmap.h"
#include "talweg/internal/task.pb.h"
#include "worker/shards/key_codes.h"
#include "worker/shards/shard.h"
#include "worker/storage/memory_budget.h"

namespace talweg {

// What a refusal calls the memory of a ParsedShard.
inline constexpr std::string_view kDictionaryName = "the dictionary of a shard's features";

// A feature takes 12 bytes in a summary, and as much in the cache's copy and on the way out.
inline constexpr uint64_t kSummaryBytesPerFeature = 36;

// A block whose columns are still key codes, and whose labels are as they were written.
struct DraftBlock {
  KeptBlock kept;
  std::vector<std::string> words;
};

inline const SharedList<uint32_t>& CodesOf(const Block& draft) {
  return std::get<SharedList<uint32_t>>(draft.columns);
}

// A shard before any job has numbered its features and classes. A copy shares the rows.
struct ParsedShard {
  std::vector<DraftBlock> drafts;
  // The large keys that occur, ascending, and the slot of each. A small key is its own slot.
  SharedList<uint64_t> keys;
  SharedList<uint32_t> key_slots;
  KeySlots slots;
  Bitmap small_keys{0};      // Those that occur. The loader fills it in.
  size_t table_columns = 0;  // The size of a table's encoding, and 0 for LIBSVM.
  bool may_round = false;
  LabelRule label_rule = LabelRule::kAny;
  bool negative_labels = false;

  // For the keys, and the copies of the summary that go to the server and to the cache.
  std::shared_ptr<MemoryLease> memory;
  // The cache sets it, and does not evict the shard's entry while it is held.
  std::shared_ptr<Descriptor> cache_pin = std::make_shared<Descriptor>();
};

struct LoadedShard {
  // True if parsing the shard under `rule` would give the same.
  bool Satisfies(LabelRule rule) const;

  ParsedShard parsed;
  internal::ShardSummary summary;
};

}  // namespace talweg
