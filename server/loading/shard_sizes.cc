#include "server/loading/shard_sizes.h"

#include <algorithm>
#include <bit>

#include "common/job/spec.h"

namespace talweg {

uint64_t TotalBytes(const internal::DataLayout& layout) {
  uint64_t bytes = 0;
  for (const internal::FileLayout& file : layout.files()) bytes += file.size();
  return bytes;
}

// Each shard costs a vector of the model's size in every round, so few are best until the data
// calls for many machines.
uint32_t DefaultShards(uint64_t bytes) {
  constexpr uint64_t kMiB = 1 << 20;
  if (bytes < kMiB / 16) return 1;
  return std::clamp<uint64_t>(std::bit_ceil(bytes / (128 * kMiB) + 1), 4, kMaxShards);
}

// Pieces fit a core's cache. Small files still get several for each shard, all of one size.
uint64_t PieceBytes(uint64_t bytes, uint32_t shards) {
  constexpr uint64_t kLargest = 1 << 20;
  // A worker fetches each piece with a call of its own, so tiny pieces must be few. They let a
  // handful of rows spread over the shards.
  const uint64_t least = std::min<uint64_t>(64, bytes / 256);
  const uint64_t for_each_shard = std::max<uint64_t>(8, bytes / shards / kLargest + 1);
  return std::max(least, bytes / (for_each_shard * shards) + 1);
}

}  // namespace talweg
