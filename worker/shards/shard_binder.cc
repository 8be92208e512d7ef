#include "worker/shards/shard_binder.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "common/base/allocator.h"
#include "common/base/status.h"
#include "common/base/vectorised.h"
#include "common/link/bitmap.h"
#include "common/link/spans.h"
#include "worker/shards/alike_rows.h"
#include "worker/shards/compaction.h"
#include "worker/shards/number_columns.h"

namespace talweg {
namespace {

absl::Status Changed() {
  return absl::FailedPreconditionError("the data has changed since the job started");
}

std::vector<uint32_t> LookUp(std::span<const uint32_t> codes, KeySlots slots,
                             std::span<const uint32_t> column_of_slot) {
  std::vector<uint32_t> columns(codes.size());
  slots.ForEachIn(codes, column_of_slot,
                  [out = columns.data()](size_t e, uint32_t column) { out[e] = column; });
  return columns;
}

// Without an early exit, so that it is vectorised.
bool HasDropped(std::span<const uint32_t> columns) {
  return Vectorised([=] {
    uint32_t greatest = 0;
    for (const uint32_t column : columns) greatest = std::max(greatest, column);
    return greatest == kDroppedColumn;
  });
}

}  // namespace

ShardBinder::Tables::Tables(const ParsedShard& shard, const internal::Bind& bind)
    : column_of_slot(shard.slots.count, kDroppedColumn), classes(bind) {
  const std::span keys = View(bind.keys());
  for (size_t at = 0; at < keys.size() && keys[at] < shard.slots.small; ++at) {
    column_of_slot[keys[at]] = View(bind.columns())[at];
  }
  for (size_t f = 0, at = 0; f < shard.keys.size(); ++f) {
    while (at < keys.size() && keys[at] < shard.keys[f]) ++at;
    if (at == keys.size() || keys[at] != shard.keys[f]) continue;
    column_of_slot[shard.key_slots[f]] = View(bind.columns())[at];
  }
}

// A block that turns dense seldom fits into the holes that its draft leaves in the heap. So while
// the shards' tables are small, they go in a few turns, and the holes go back to the system.
absl::Status ShardBinder::BindAll(std::span<ShardBinder> binders, ForEach for_each,
                                  BlockKeeper& keeper, const std::stop_token& stop) {
  constexpr uint64_t kFewSlots = 1 << 16;
  constexpr uint64_t kManyBytes = 8 << 20;
  uint64_t slots = 0;
  for (const ShardBinder& binder : binders) {
    slots += binder.shard_.slots.count + binder.bind_.classes_size();
  }
  const size_t turns = slots <= kFewSlots ? 8 : 1;
  uint64_t holes = 0;
  for (size_t turn = 1; turn <= turns; ++turn) {
    RETURN_IF_ERROR(for_each([&](int i) { return binders[i].Advance(turn, turns, keeper, stop); }));
    for (ShardBinder& binder : binders) holes += std::exchange(binder.spread_bytes_, 0);
    if (holes < kManyBytes) continue;
    ReturnFreedMemory();
    holes = 0;
  }
  return absl::OkStatus();
}

absl::Status ShardBinder::Advance(size_t turn, size_t turns, BlockKeeper& keeper,
                                  const std::stop_token& stop) {
  if (std::cmp_not_equal(bind_.means_size(), shard_.table_columns)) return Changed();
  if (!tables_) tables_ = std::make_unique<Tables>(shard_, bind_);
  blocks_.reserve(shard_.drafts.size());
  while (blocks_.size() < shard_.drafts.size() * turn / turns) {
    if (stop.stop_requested()) return absl::CancelledError();
    ASSIGN_OR_RETURN(Block block, Bind(std::exchange(shard_.drafts[blocks_.size()], {})));
    ASSIGN_OR_RETURN(blocks_.emplace_back(), keeper.Keep(std::move(block)));
  }
  if (turn == turns) Finish();
  return absl::OkStatus();
}

absl::StatusOr<Block> ShardBinder::Bind(DraftBlock draft) {
  const uint64_t bytes = draft.kept.facts().bytes;
  Block block = std::exchange(draft.kept, {}).Open();
  RETURN_IF_ERROR(tables_->classes.Apply(draft.words, block));
  // Values that needed doubles keep them.
  const bool wide = std::holds_alternative<SharedList<double>>(block.values);
  FillMissingNumbers(View(bind_.means()), shard_.may_round && !wide, block);
  const std::span<const uint32_t> codes = CodesOf(block);
  const size_t width = CommonWidth<uint32_t>(block.starts, codes);
  const size_t features = bind_.keys_size();
  const auto column_of = [this](uint32_t code) {
    return tables_->column_of_slot[shard_.slots.Of(code)];
  };
  if (width == features && HasSlack(block) &&
      std::ranges::equal(codes.first(width), std::views::iota(size_t{0}, width), {}, column_of)) {
    block.columns = Block::AllColumns();
    return block;
  }
  std::vector columns = LookUp(codes, shard_.slots, tables_->column_of_slot);
  const bool drops = HasDropped(columns);
  if (drops && shard_.table_columns == 0) return Changed();
  block.columns = std::move(columns);
  if (drops) RemoveDroppedEntries(block);
  CompactColumns(features, block);
  if (block.is_dense()) spread_bytes_ += bytes;
  return block;
}

void ShardBinder::Finish() {
  if (names_columns_) {
    Bitmap used(bind_.keys_size());
    const auto add = [&](size_t slot) {
      const uint32_t column = tables_->column_of_slot[slot];
      if (column != kDroppedColumn) used.Add(column);
    };
    shard_.small_keys.ForEach(add);
    std::ranges::for_each(shard_.key_slots, add);
    columns_ = used.Gaps();
  }
  tables_.reset();
  shard_ = {};
}

}  // namespace talweg
