#pragma once

#include <cstdint>
#include <span>
#include <type_traits>
#include <variant>

#include "worker/storage/shared_list.h"

namespace talweg {

// The rows of one piece of a file, in the smallest layout that holds them. A copy shares them.
struct Block {
  // Every row has every column, in order.
  struct AllColumns {};
  // Every value is 1.
  struct Ones {};

  // Kernels may read this many values past the end of a dense block.
  static constexpr size_t kDenseSlack = 8;

  size_t rows() const { return labels.size(); }
  double weight(size_t row) const { return weights.empty() ? 1 : weights[row]; }
  bool is_dense() const { return std::holds_alternative<AllColumns>(columns); }

  // Row i has the entries [starts[i], starts[i + 1]).
  SharedList<uint32_t> starts;
  std::variant<SharedList<uint32_t>, SharedList<uint16_t>, AllColumns> columns;
  // Bytes are for small counts, and only in sparse blocks.
  std::variant<Ones, SharedList<float>, SharedList<double>, SharedList<uint8_t>> values;
  SharedList<double> labels;
  SharedList<double> weights;       // Empty for all 1.
  SharedList<double> offsets;       // Empty for all 0.
  SharedList<int32_t> word_of_row;  // As in ParsedRows, until the classes have numbers.
  uint32_t piece = 0;               // Counted within the shard.
};

// In the order that they have in a file.
enum BlockList {
  kStartList,
  kColumnList,
  kValueList,
  kLabelList,
  kWeightList,
  kOffsetList,
  kWordList,
  kBlockLists
};

// Calls visit(BlockList, SharedList) for the lists that the block's layout has.
template <class MaybeConstBlock, class Visit>
void ForEachList(MaybeConstBlock& block, Visit visit) {
  const auto visit_entries = [&](BlockList name, auto& choice) {
    std::visit(
        [&]<class List>(List& list) {
          if constexpr (!std::is_empty_v<List>) visit(name, list);
        },
        choice);
  };
  visit(kStartList, block.starts);
  visit_entries(kColumnList, block.columns);
  visit_entries(kValueList, block.values);
  visit(kLabelList, block.labels);
  visit(kWeightList, block.weights);
  visit(kOffsetList, block.offsets);
  visit(kWordList, block.word_of_row);
}

// Some consecutive rows of a block.
struct Tile {
  const Block* block;
  size_t begin;
  size_t end;
  size_t stride = 1;  // The next tile to be visited lies so many tiles further on.

  size_t rows() const { return end - begin; }
  // The tile's part of one of the block's lists, or nothing if that is empty.
  std::span<const double> Part(std::span<const double> list) const {
    return list.empty() ? list : list.subspan(begin, rows());
  }
};

}  // namespace talweg
