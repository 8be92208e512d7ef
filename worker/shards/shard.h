#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/storage/kept_block.h"

namespace talweg {

// A fixed part of a job's rows, in the job's numbering of columns and classes.
class Shard {
 public:
  struct Place {
    const KeptBlock* block;
    size_t row;
  };

  // No block is empty.
  explicit Shard(std::vector<KeptBlock> blocks = {});

  // The memory that a shard takes beside its rows.
  static uint64_t IndexBytes(uint64_t blocks, uint64_t rows) {
    return blocks * KeptBlock::kOwnBytes + rows / kBucketRows * sizeof(uint32_t);
  }

  std::span<const KeptBlock> blocks() const { return blocks_; }
  std::vector<KeptBlock> TakeBlocks() && { return std::move(blocks_); }
  size_t rows() const { return first_rows_.back(); }
  size_t entries() const { return entries_; }
  double weight() const { return weight_; }
  uint64_t largest_block_bytes() const { return largest_block_bytes_; }
  uint64_t bytes_on_disk() const { return bytes_on_disk_; }

  size_t FirstRow(size_t block) const { return first_rows_[block]; }
  Place Row(size_t row) const {
    size_t block = block_of_bucket_[row / kBucketRows];
    while (first_rows_[block + 1] <= row) ++block;
    return {&blocks_[block], row - first_rows_[block]};
  }

  // Moves all rows to disk.
  absl::Status Spill(BlockKeeper& keeper);

 private:
  static constexpr size_t kBucketRows = 32;

  std::vector<KeptBlock> blocks_;
  std::vector<size_t> first_rows_;
  std::vector<uint32_t> block_of_bucket_;  // Spares random access a binary search.
  size_t entries_ = 0;
  double weight_ = 0;
  uint64_t largest_block_bytes_ = 0;
  uint64_t bytes_on_disk_ = 0;
};

}  // namespace talweg
