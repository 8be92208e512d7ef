#include "worker/shards/narrowed_shards.h"

#include <algorithm>
#include <utility>

#include "common/base/status.h"
#include "worker/shards/compaction.h"

namespace talweg {

NarrowedShards::NarrowedShards(const Binding& whole, std::span<const uint32_t> columns,
                               std::shared_ptr<BlockKeeper> keeper)
    : whole_width_(whole.shape.features),
      columns_(columns.begin(), columns.end()),
      binding_(whole, columns),
      keeper_(std::move(keeper)) {}

bool NarrowedShards::IsFor(std::span<const uint32_t> columns) const {
  return std::equal(columns.begin(), columns.end(), columns_.begin(), columns_.end());
}

absl::StatusOr<const Shard*> NarrowedShards::Of(uint32_t number, const Shard& whole,
                                                const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (const auto found = shards_.find(number); found != shards_.end()) return &found->second;
  lock.unlock();

  std::vector<uint32_t> numbers(whole_width_, kDroppedColumn);
  for (uint32_t j = 0; j < columns_.size(); ++j) numbers[columns_[j]] = j;
  std::vector<KeptBlock> blocks;
  blocks.reserve(whole.blocks().size());
  for (const KeptBlock& kept : whole.blocks()) {
    if (stop.stop_requested()) return absl::CancelledError();
    Block block = kept.Open();
    RenumberColumns(numbers, block);
    CompactColumns(columns_.size(), block);
    ASSIGN_OR_RETURN(blocks.emplace_back(), keeper_->Keep(std::move(block)));
  }
  lock.lock();
  return &shards_.emplace(number, std::move(blocks)).first->second;
}

}  // namespace talweg
