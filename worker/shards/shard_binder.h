#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "worker/shards/labels.h"
#include "worker/shards/parsed_shard.h"

namespace talweg {

// Gives a shard's rows the job's numbering, block by block, and frees the drafts as it goes. It
// holds its tables from the first block to the last.
class ShardBinder {
 public:
  ShardBinder(ParsedShard shard, const internal::Bind& bind, bool names_columns)
      : shard_(std::move(shard)), bind_(bind), names_columns_(names_columns) {}

  // Binds the next of `turns` equal shares of the blocks. `turn` counts from 1.
  absl::Status Advance(size_t turn, size_t turns, BlockKeeper& keeper, const std::stop_token& stop);
  // Of the drafts that were copied into dense blocks since the last call.
  uint64_t TakeSpreadBytes() { return std::exchange(spread_bytes_, 0); }

  // After the last turn. The columns that occur are as Bitmap::Gaps has them, if they were asked
  // for.
  Shard TakeShard() { return Shard(std::move(blocks_)); }
  std::string TakeColumns() { return std::move(columns_); }

 private:
  struct Tables {
    Tables(const ParsedShard& shard, const internal::Bind& bind, bool names_columns);

    std::vector<uint32_t> column_of_slot;
    // A byte for each slot, because bits of one word would wait for each other.
    std::vector<uint8_t> seen;
    ClassNumbers classes;
  };

  absl::StatusOr<Block> Bind(DraftBlock draft);
  void Finish();

  ParsedShard shard_;
  const internal::Bind& bind_;
  bool names_columns_;
  std::optional<Tables> tables_;
  std::vector<KeptBlock> blocks_;
  std::string columns_;
  uint64_t spread_bytes_ = 0;
};

}  // namespace talweg
