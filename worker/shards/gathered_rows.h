#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/shards/shard.h"

namespace talweg {

// Copies of scattered rows in one plain layout. Reusing one object reuses its memory.
struct GatheredRows {
  void Gather(const Shard& shard, std::span<const uint32_t> rows);
  void Gather(std::span<const Tile> rows);

  size_t size() const { return labels.size(); }

  std::vector<size_t> starts;
  std::vector<uint32_t> columns;
  std::vector<double> values;
  std::vector<double> labels;
  std::vector<double> weights;
  std::vector<double> offsets;

 private:
  std::vector<Tile> located_;
};

}  // namespace talweg
