#include "worker/shards/parsed_shard.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "common/base/status.h"
#include "common/base/vectorised.h"
#include "common/link/spans.h"
#include "worker/shards/alike_rows.h"
#include "worker/shards/compaction.h"
#include "worker/shards/labels.h"
#include "worker/shards/number_columns.h"

namespace talweg {
namespace {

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

bool LoadedShard::Satisfies(LabelRule rule) const {
  if (rule == parsed.label_rule) return true;
  // A stricter rule may be why rows were skipped.
  if (rule < parsed.label_rule) return summary.bad_rows().count() == 0;
  return summary.word_labels() == 0 && (rule == LabelRule::kNumber || !parsed.negative_labels);
}

absl::StatusOr<Shard> BindShard(ParsedShard shard, const internal::Bind& bind, BlockKeeper& keeper,
                                const std::stop_token& stop, Bitmap* used) {
  const std::span keys = View(bind.keys());
  std::vector<uint32_t> column_of_slot(shard.slots.count, kDroppedColumn);
  for (size_t at = 0; at < keys.size() && keys[at] < shard.slots.small; ++at) {
    column_of_slot[keys[at]] = View(bind.columns())[at];
  }
  for (size_t f = 0, at = 0; f < shard.keys.size(); ++f) {
    while (at < keys.size() && keys[at] < shard.keys[f]) ++at;
    if (at == keys.size() || keys[at] != shard.keys[f]) continue;
    column_of_slot[shard.key_slots[f]] = View(bind.columns())[at];
  }
  const auto changed = [] {
    return absl::FailedPreconditionError("the data has changed since the job started");
  };
  if (std::cmp_not_equal(bind.means_size(), shard.table_columns)) return changed();
  // A byte for each, because bits of one word would wait for each other.
  std::vector<uint8_t> seen(used != nullptr ? shard.slots.count : 0);
  ClassNumbers classes(bind);
  std::vector<KeptBlock> blocks;
  blocks.reserve(shard.drafts.size());
  for (DraftBlock& draft : shard.drafts) {
    if (stop.stop_requested()) return absl::CancelledError();
    Block block = std::exchange(draft.kept, {}).Open();
    RETURN_IF_ERROR(classes.Apply(draft.words, block));
    // Values that needed doubles keep them.
    const bool wide = std::holds_alternative<SharedList<double>>(block.values);
    FillMissingNumbers(View(bind.means()), shard.may_round && !wide, block);
    const std::span<const uint32_t> codes = CodesOf(block);
    const size_t width = CommonWidth<uint32_t>(block.starts, codes);
    if (used != nullptr) {
      shard.slots.ForEachIn(width > 0 ? codes.first(width) : codes, seen,
                            [](size_t /*e*/, uint8_t& mark) { mark = 1; });
    }
    const auto column_of = [&, slots = shard.slots](uint32_t code) {
      return column_of_slot[slots.Of(code)];
    };
    if (width == keys.size() && HasSlack(block) &&
        std::ranges::equal(codes.first(width), std::views::iota(size_t{0}, width), {}, column_of)) {
      block.columns = Block::AllColumns();
    } else {
      std::vector columns = LookUp(codes, shard.slots, column_of_slot);
      const bool drops = HasDropped(columns);
      if (drops && shard.table_columns == 0) return changed();
      block.columns = std::move(columns);
      if (drops) RemoveDroppedEntries(block);
      CompactColumns(keys.size(), block);
    }
    ASSIGN_OR_RETURN(blocks.emplace_back(), keeper.Keep(std::move(block)));
  }
  for (size_t slot = 0; used != nullptr && slot < seen.size(); ++slot) {
    if (seen[slot] != 0 && column_of_slot[slot] != kDroppedColumn) used->Add(column_of_slot[slot]);
  }
  return Shard(std::move(blocks));
}

}  // namespace talweg
