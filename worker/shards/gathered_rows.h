#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/shards/shard.h"

namespace talweg {

// Copies of scattered rows in one plain layout. Reusing one object reuses its memory.
struct GatheredRows {
  void Gather(const Shard& shard, std::span<const uint32_t> rows);

  size_t size() const { return labels.size(); }

  std::vector<size_t> starts;
  std::vector<uint32_t> columns;
  std::vector<double> values;
  std::vector<double> labels;
  std::vector<double> weights;
  std::vector<double> offsets;

 private:
  // Fills `located_` with the rows, some of which are on disk.
  void Fetch(const Shard& shard, std::span<const uint32_t> rows);
  void AppendLocated(size_t first);

  std::vector<Tile> located_;
  std::vector<Block> fetched_;
};

}  // namespace talweg
