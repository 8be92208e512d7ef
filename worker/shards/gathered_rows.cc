#include "worker/shards/gathered_rows.h"

#include <algorithm>

#include "worker/shards/entries.h"

namespace talweg {
namespace {

template <class List>
void Prefetch(List list, size_t size) {
  if constexpr (std::is_pointer_v<List>) {
    // The processor takes over once it has seen a few lines in sequence.
    const size_t ahead = std::min(size, 512 / sizeof(*list));
    for (size_t e = 0; e < ahead; e += 64 / sizeof(*list)) __builtin_prefetch(list + e);
    __builtin_prefetch(list + ahead);
  }
}

}  // namespace

void GatheredRows::Gather(const Shard& shard, std::span<const uint32_t> rows) {
  located_.resize(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    const Tile row = located_[i] = shard.Row(rows[i]);
    __builtin_prefetch(&row.block->starts[row.begin]);
    __builtin_prefetch(&row.block->labels[row.begin]);
  }
  Gather(located_);
}

// Each loop asks for the memory that the next one needs, so that the cache misses overlap.
void GatheredRows::Gather(std::span<const Tile> rows) {
  starts.assign(rows.size() + 1, 0);
  labels.resize(rows.size());
  weights.resize(rows.size());
  offsets.resize(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    const Block& block = *rows[i].block;
    const size_t row = rows[i].begin;
    const size_t start = block.starts[row];
    const size_t size = block.starts[row + 1] - start;
    starts[i + 1] = starts[i] + size;
    labels[i] = block.labels[row];
    weights[i] = block.weights.empty() ? 1 : block.weights[row];
    offsets[i] = block.offsets.empty() ? 0 : block.offsets[row];
    VisitEntries(block, [&](auto from_columns, auto from_values) {
      Prefetch(from_columns + start, size);
      Prefetch(from_values + start, size);
    });
  }
  columns.resize(starts.back());
  values.resize(starts.back());
  for (size_t i = 0; i < rows.size(); ++i) {
    const size_t start = rows[i].block->starts[rows[i].begin];
    const size_t size = starts[i + 1] - starts[i];
    uint32_t* __restrict to_columns = columns.data() + starts[i];
    double* __restrict to_values = values.data() + starts[i];
    VisitEntries(*rows[i].block, [&](auto from_columns, auto from_values) {
      for (size_t e = 0; e < size; ++e) to_columns[e] = (from_columns + start)[e];
      for (size_t e = 0; e < size; ++e) to_values[e] = (from_values + start)[e];
    });
  }
}

}  // namespace talweg
