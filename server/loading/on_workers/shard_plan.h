#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "talweg/internal/data.pb.h"

namespace talweg {

// Which files make up which shards, where a worker may have only some of the files. It follows
// from their order and sizes alone, so that the model does not depend on who has which.
//
// Each file has shards of its own, in proportion to its size. With fewer shards than files,
// neighbouring files share one. A single file is dealt out just as an upload is.
class ShardPlan {
 public:
  // Either one file, or one shard.
  struct Group {
    int first_file = 0;
    int files = 0;
    uint32_t first_shard = 0;
    uint32_t shards = 1;
    uint64_t bytes = 0;
  };

  // At least one for each file, up to the limit.
  static uint32_t DefaultShards(const internal::DataLayout& layout);

  // There is at least one file and one shard.
  ShardPlan(const internal::DataLayout& layout, uint32_t shards);

  const Group& GroupOfShard(uint32_t shard) const;
  uint64_t PieceBytesOfFile(int file) const;
  // Orders the pieces of each file as Load.pieces does, with empty ones where a shard has run out.
  std::vector<internal::Piece> Deal(std::span<const std::vector<internal::Piece>> by_file) const;

 private:
  uint32_t shards_;
  std::vector<Group> groups_;
};

}  // namespace talweg
