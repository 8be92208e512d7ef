#pragma once

#include <optional>
#include <stop_token>
#include <vector>

#include "common/base/permutation.h"
#include "talweg/internal/task.pb.h"
#include "worker/shards/shard.h"

namespace talweg {

// Tells which part of a Split each row of one shard falls into.
class Dealer {
 public:
  // `split` outlives the dealer.
  Dealer(const internal::Split& split, uint32_t shard, uint32_t shards);

  // With the last, which is never held out.
  uint32_t parts() const { return split_.ends_size() + 1; }
  // True if the Split was made for these rows.
  bool Fits(const Shard& shard) const;
  std::vector<uint32_t> Deal(const Block& block) const;

 private:
  size_t PieceOf(uint32_t own) const { return size_t{own} * shards_ + shard_; }

  const internal::Split& split_;
  uint32_t shard_;
  uint32_t shards_;
  Permutation order_;
};

// A shard of which one part can be held out. The parts have blocks of their own, so that a method
// sees the other rows as if there were no more, and spends nothing on those held out.
class SplitShard {
 public:
  explicit SplitShard(Shard shard) : fitted_(std::move(shard)) {}

  const Shard& fitted() const { return fitted_; }
  const Shard& held_out() const { return held_out_; }

  bool is_split() const { return !part_of_block_.empty(); }

  // At most once. It needs room for one more block. After a failure the rows are gone.
  absl::Status Split(const Dealer& dealer, BlockKeeper& keeper, const std::stop_token& stop);
  // Moves all rows to disk.
  absl::Status Spill(BlockKeeper& keeper);
  // Puts back what was held out before. No row is copied.
  void HoldOut(std::optional<uint32_t> part);

 private:
  Shard fitted_;
  Shard held_out_;
  std::optional<uint32_t> held_part_;
  std::vector<uint32_t> part_of_block_;  // In the order that they have when nothing is held out.
};

}  // namespace talweg
