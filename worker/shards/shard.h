#pragma once

#include <cstdint>
#include <span>
#include <variant>
#include <vector>

namespace talweg {

// The rows of one piece of a file, in the smallest layout that holds them.
struct Block {
  // Every row has every column, in order.
  struct AllColumns {};
  // Every value is 1.
  struct Ones {};

  // Kernels may read this many values past the end of a dense block.
  static constexpr size_t kDenseSlack = 8;

  size_t rows() const { return labels.size(); }

  // Row i has the entries [starts[i], starts[i + 1]).
  std::vector<uint32_t> starts;
  std::variant<std::vector<uint32_t>, std::vector<uint16_t>, AllColumns> columns;
  std::variant<Ones, std::vector<float>, std::vector<double>> values;
  std::vector<double> labels;
  std::vector<double> weights;  // Empty for all 1.
  std::vector<double> offsets;  // Empty for all 0.
  uint32_t piece = 0;           // Counted within the shard.
};

// Some consecutive rows of a block.
struct Tile {
  const Block* block;
  size_t begin;
  size_t end;

  size_t rows() const { return end - begin; }
  // The tile's part of one of the block's lists, or nothing if that is empty.
  std::span<const double> Part(const std::vector<double>& list) const {
    return list.empty() ? std::span(list) : std::span(list).subspan(begin, rows());
  }
};

// A fixed part of a job's rows, in the job's numbering of columns and classes.
class Shard {
 public:
  // No block is empty.
  explicit Shard(std::vector<Block> blocks);

  std::span<const Block> blocks() const { return blocks_; }
  std::vector<Block> TakeBlocks() && { return std::move(blocks_); }
  size_t rows() const { return first_rows_.back(); }
  size_t entries() const { return entries_; }
  double weight() const { return weight_; }

  size_t FirstRow(const Tile& tile) const {
    return first_rows_[tile.block - blocks_.data()] + tile.begin;
  }
  Tile Row(size_t row) const {
    size_t block = block_of_bucket_[row / kBucketRows];
    while (first_rows_[block + 1] <= row) ++block;
    return {&blocks_[block], row - first_rows_[block], row - first_rows_[block] + 1};
  }

 private:
  static constexpr size_t kBucketRows = 32;

  std::vector<Block> blocks_;
  std::vector<size_t> first_rows_;
  std::vector<uint32_t> block_of_bucket_;  // Spares random access a binary search.
  size_t entries_ = 0;
  double weight_ = 0;
};

}  // namespace talweg
