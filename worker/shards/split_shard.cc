#include "worker/shards/split_shard.h"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "common/base/status.h"
#include "common/link/spans.h"

namespace talweg {
namespace {

// A block of some of the rows, in the same layout.
Block Pick(const Block& block, std::span<const uint32_t> rows) {
  std::vector<uint32_t> starts(rows.size() + 1);
  for (size_t i = 0; i < rows.size(); ++i) {
    starts[i + 1] = starts[i] + (block.starts[rows[i] + 1] - block.starts[rows[i]]);
  }
  const bool dense = block.is_dense();
  const size_t entries = starts.back() + (dense ? Block::kDenseSlack : 0);
  Block part = block;
  part.starts = std::move(starts);
  ForEachList(part, [&]<class T>(BlockList name, SharedList<T>& list) {
    if (name == kStartList || list.empty()) return;
    std::vector<T> picked;
    if (name == kColumnList || name == kValueList) {
      picked.reserve(entries);
      for (const uint32_t row : rows) {
        picked.insert(picked.end(), list.begin() + block.starts[row],
                      list.begin() + block.starts[row + 1]);
      }
      picked.resize(entries);
    } else {
      picked.resize(rows.size());
      for (size_t i = 0; i < rows.size(); ++i) picked[i] = list[rows[i]];
    }
    list = std::move(picked);
  });
  return part;
}

}  // namespace

Dealer::Dealer(const internal::Split& split, uint32_t shard, uint32_t shards)
    : split_(split),
      shard_(shard),
      shards_(shards),
      order_(split.first_rows().empty() ? 0 : View(split.first_rows()).back(), split.seed()) {}

bool Dealer::Fits(const Shard& shard) const {
  const std::span first_rows = View(split_.first_rows());
  return std::ranges::all_of(shard.blocks(), [&](const KeptBlock& block) {
    const size_t piece = PieceOf(block.facts().piece);
    return piece + 1 < first_rows.size() && first_rows[piece + 1] <= first_rows.back() &&
           first_rows[piece] + block.rows() == first_rows[piece + 1];
  });
}

std::vector<uint32_t> Dealer::Deal(const Block& block) const {
  const uint64_t first = View(split_.first_rows())[PieceOf(block.piece)];
  const std::span ends = View(split_.ends());
  std::vector<uint32_t> parts(block.rows(), ends.size());
  for (size_t i = 0; i < block.rows(); ++i) {
    if (std::ranges::binary_search(View(split_.kept_classes()), block.labels[i], std::less()))
      continue;
    parts[i] = std::ranges::upper_bound(ends, order_[first + i]) - ends.begin();
  }
  return parts;
}

absl::Status SplitShard::Split(const Dealer& dealer, BlockKeeper& keeper,
                               const std::stop_token& stop) {
  std::vector<KeptBlock> blocks;
  std::vector<std::vector<uint32_t>> rows(dealer.parts());
  for (KeptBlock& whole : std::exchange(fitted_, Shard()).TakeBlocks()) {
    if (stop.stop_requested()) return absl::CancelledError();
    const Block block = std::exchange(whole, {}).Open();
    const std::vector parts = dealer.Deal(block);
    for (uint32_t row = 0; row < parts.size(); ++row) rows[parts[row]].push_back(row);
    for (uint32_t part = 0; part < rows.size(); ++part) {
      if (rows[part].empty()) continue;
      ASSIGN_OR_RETURN(blocks.emplace_back(), keeper.Keep(Pick(block, rows[part])));
      part_of_block_.push_back(part);
      rows[part].clear();
    }
  }
  fitted_ = Shard(std::move(blocks));
  return absl::OkStatus();
}

absl::Status SplitShard::Spill(BlockKeeper& keeper) {
  RETURN_IF_ERROR(fitted_.Spill(keeper));
  return held_out_.Spill(keeper);
}

void SplitShard::HoldOut(std::optional<uint32_t> part) {
  if (part == held_part_ || part_of_block_.empty()) return;
  std::vector were_fitted = std::move(fitted_).TakeBlocks();
  std::vector were_held = std::move(held_out_).TakeBlocks();
  auto next_fitted = were_fitted.begin();
  auto next_held = were_held.begin();
  std::vector<KeptBlock> fitted;
  std::vector<KeptBlock> held;
  for (const uint32_t own : part_of_block_) {
    (own == part ? held : fitted)
        .push_back(std::move(own == held_part_ ? *next_held++ : *next_fitted++));
  }
  fitted_ = Shard(std::move(fitted));
  held_out_ = Shard(std::move(held));
  held_part_ = part;
}

}  // namespace talweg
