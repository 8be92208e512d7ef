#pragma once

#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "absl/status/statusor.h"
#include "talweg/internal/cache.pb.h"
#include "worker/shards/parsed_shard.h"
#include "worker/storage/block_file.h"

// The format of the file that holds one parsed shard. docs/large-data.md gives its bytes.
namespace talweg {

// Raise it with any change to this format, or to what a reader or ShardBuilder makes of a file.
inline constexpr uint32_t kCacheVersion = 4;

// The labels of the entries that would hold these shards. `data` is as in Order.
std::vector<internal::CacheLabel> LabelShards(const internal::Load& load, uint64_t data,
                                              std::span<const uint32_t> shards);

// At least the size of the entry, and not much more.
uint64_t EntryBytes(const internal::CacheLabel& label, const LoadedShard& shard);

// Completes the file of `keeper`, which has those of the shard's blocks that are not in memory.
absl::Status WriteEntry(const internal::CacheLabel& label, LoadedShard shard, BlockKeeper& keeper,
                        const std::stop_token& stop);

// Nothing unless the file ends like an entry of this version. The checksum is not checked.
std::optional<internal::CacheLabel> ReadLabel(const Descriptor& file);

// DataLoss unless every byte is as it was written for `key`. The blocks stay in the file.
absl::StatusOr<LoadedShard> ReadEntry(const std::shared_ptr<BlockFile>& file,
                                      const std::string& key, MemoryBudget& budget,
                                      const std::stop_token& stop);

}  // namespace talweg
