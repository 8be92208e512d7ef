#include "worker/shards/gathered_rows.h"

#include <algorithm>

#include "worker/shards/entries.h"

namespace talweg {
namespace {

constexpr size_t kFetchedRows = 256;

template <class List>
void Prefetch(List list, size_t size) {
  if constexpr (std::is_pointer_v<List>) {
    // The processor takes over once it has seen a few lines in sequence.
    const size_t ahead = std::min(size, 2048 / sizeof(*list));
    for (size_t e = 0; e < ahead; e += 64 / sizeof(*list)) __builtin_prefetch(list + e);
    __builtin_prefetch(list + ahead);
  }
}

}  // namespace

void GatheredRows::Gather(const Shard& shard, std::span<const uint32_t> rows) {
  starts.assign(rows.size() + 1, 0);
  labels.resize(rows.size());
  weights.resize(rows.size());
  offsets.resize(rows.size());
  if (shard.bytes_on_disk() > 0 && !rows.empty()) {
    for (size_t first = 0; first < rows.size(); first += kFetchedRows) {
      Fetch(shard, rows.subspan(first, std::min(kFetchedRows, rows.size() - first)));
      AppendLocated(first);
    }
    return;
  }
  located_.resize(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto [kept, row] = shard.Row(rows[i]);
    const Block& block = *kept->in_memory();
    located_[i] = {&block, row, row + 1};
    __builtin_prefetch(&block.starts[row]);
    __builtin_prefetch(&block.labels[row]);
  }
  AppendLocated(0);
}

// A fault in a mapping brings in a whole neighbourhood of pages, so scattered rows are read.
void GatheredRows::Fetch(const Shard& shard, std::span<const uint32_t> rows) {
  located_.clear();
  fetched_.clear();
  fetched_.reserve(rows.size());
  for (size_t i = 0; i < rows.size();) {
    const auto [kept, row] = shard.Row(rows[i]);
    size_t run = 1;
    while (i + run < rows.size() && rows[i + run] == rows[i] + run && row + run < kept->rows()) {
      ++run;
    }
    const Block* block = kept->in_memory();
    const size_t begin = block != nullptr ? row : 0;
    if (block == nullptr) block = &fetched_.emplace_back(kept->ReadRows(row, row + run));
    for (size_t at = begin; at < begin + run; ++at) located_.push_back({block, at, at + 1});
    i += run;
  }
}

// Each loop asks for the memory that the next one needs, so that the cache misses overlap.
void GatheredRows::AppendLocated(size_t first) {
  const std::span<const Tile> rows = located_;
  size_t* const ends = starts.data() + first + 1;
  for (size_t i = 0; i < rows.size(); ++i) {
    const Block& block = *rows[i].block;
    const size_t row = rows[i].begin;
    const size_t start = block.starts[row];
    const size_t size = block.starts[row + 1] - start;
    ends[i] = starts[first + i] + size;
    labels[first + i] = block.labels[row];
    weights[first + i] = block.weight(row);
    offsets[first + i] = block.offsets.empty() ? 0 : block.offsets[row];
    VisitEntries(block, [&](auto from_columns, auto from_values) {
      Prefetch(from_columns + start, size);
      Prefetch(from_values + start, size);
    });
  }
  columns.resize(starts[first + rows.size()]);
  values.resize(starts[first + rows.size()]);
  for (size_t i = 0; i < rows.size(); ++i) {
    const size_t start = rows[i].block->starts[rows[i].begin];
    const size_t size = ends[i] - starts[first + i];
    uint32_t* __restrict to_columns = columns.data() + starts[first + i];
    double* __restrict to_values = values.data() + starts[first + i];
    VisitEntries(*rows[i].block, [&](auto from_columns, auto from_values) {
      for (size_t e = 0; e < size; ++e) to_columns[e] = (from_columns + start)[e];
      for (size_t e = 0; e < size; ++e) to_values[e] = (from_values + start)[e];
    });
  }
}

}  // namespace talweg
