#pragma once

#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "worker/shards/labels.h"
#include "worker/shards/parsed_shard.h"

namespace talweg {

// Gives a shard's rows the job's numbering, block by block, and frees the drafts as it goes. It
// holds its tables from the first block to the last.
class ShardBinder {
 public:
  ShardBinder(ParsedShard shard, const internal::Bind& bind, bool names_columns)
      : shard_(std::move(shard)), bind_(bind), names_columns_(names_columns) {}

  // Binds all blocks of all shards. `for_each(step)` runs step(i) for each i of `binders`.
  using ForEach = absl::FunctionRef<absl::Status(absl::FunctionRef<absl::Status(int)>)>;
  static absl::Status BindAll(std::span<ShardBinder> binders, ForEach for_each, BlockKeeper& keeper,
                              const std::stop_token& stop);

  // The columns that occur are as Bitmap::Gaps has them, if they were asked for.
  Shard TakeShard() { return Shard(std::move(blocks_)); }
  std::string TakeColumns() { return std::move(columns_); }

 private:
  struct Tables {
    Tables(const ParsedShard& shard, const internal::Bind& bind);

    std::vector<uint32_t> column_of_slot;
    ClassNumbers classes;
  };

  // Binds the next of `turns` equal shares of the blocks. `turn` counts from 1.
  absl::Status Advance(size_t turn, size_t turns, BlockKeeper& keeper, const std::stop_token& stop);
  absl::StatusOr<Block> Bind(DraftBlock draft);
  void Finish();

  ParsedShard shard_;
  const internal::Bind& bind_;
  bool names_columns_;
  std::unique_ptr<Tables> tables_;
  std::vector<KeptBlock> blocks_;
  std::string columns_;
  uint64_t spread_bytes_ = 0;  // Of the drafts that were copied into dense blocks.
};

}  // namespace talweg
