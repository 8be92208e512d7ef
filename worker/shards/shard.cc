#include "worker/shards/shard.h"

#include <algorithm>
#include <utility>

#include "common/base/status.h"

namespace talweg {

Shard::Shard(std::vector<KeptBlock> blocks) : blocks_(std::move(blocks)), first_rows_{0} {
  for (const KeptBlock& block : blocks_) {
    first_rows_.push_back(rows() + block.rows());
    entries_ += block.facts().entries;
    weight_ += block.facts().weight;
    largest_block_bytes_ = std::max(largest_block_bytes_, block.facts().bytes);
    if (block.in_memory() == nullptr) bytes_on_disk_ += block.facts().bytes;
  }
  block_of_bucket_.reserve(rows() / kBucketRows + 1);
  for (size_t block = 0; block < blocks_.size(); ++block) {
    block_of_bucket_.resize((first_rows_[block + 1] + kBucketRows - 1) / kBucketRows, block);
  }
}

absl::Status Shard::Spill(BlockKeeper& keeper) {
  for (KeptBlock& block : blocks_) {
    if (block.in_memory() == nullptr) continue;
    RETURN_IF_ERROR(keeper.Spill(block));
    bytes_on_disk_ += block.facts().bytes;
  }
  return absl::OkStatus();
}

}  // namespace talweg
