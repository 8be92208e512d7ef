#include "worker/tasks/tiling.h"

#include <algorithm>
#include <optional>

#include "common/base/status.h"
#include "common/link/sum_tree.h"

namespace talweg {
namespace {

// These lists are read in bursts too short for the processor to take them for a stream.
void PrefetchRows(const Block& block, size_t begin, size_t count) {
  const bool sparse = !block.is_dense();
  for (size_t row = begin; row < std::min(begin + count, block.rows()); row += 8) {
    __builtin_prefetch(&block.labels[row]);
    if (sparse) __builtin_prefetch(&block.starts[row]);
  }
}

}  // namespace

void Lane::ForEachTile(size_t stride,
                       absl::FunctionRef<void(const Tile&, size_t first_row)> visit) const {
  constexpr size_t kTileEntries = 4096;
  size_t count = number;
  for (size_t b = first_block; b < end_block && !context.stop.stop_requested(); ++b) {
    const KeptBlock& kept = context.shard.blocks()[b];
    const size_t row_entries = kept.facts().entries / kept.rows() + 1;
    const size_t rows = std::clamp<size_t>(kTileEntries / row_entries / 8 * 8, 8, 256);
    const Block* block = kept.in_memory();
    std::optional<Block> mapped;
    for (size_t begin = 0; begin < kept.rows(); begin += rows) {
      if (stride > 1 && count++ % stride != 0) continue;
      if (block == nullptr) block = &mapped.emplace(kept.Open());
      PrefetchRows(*block, begin + stride * rows, rows);
      visit({block, begin, std::min(begin + rows, kept.rows()), stride},
            context.shard.FirstRow(b) + begin);
    }
  }
}

size_t CountLanes(const Shard& shard, size_t stride, size_t result_size) {
  const size_t worthwhile = shard.entries() / stride / (100 * result_size + 200'000);
  return std::min(shard.blocks().size(), std::clamp<size_t>(worthwhile, 1, 16));
}

absl::StatusOr<internal::Sum> SumOverLanes(const TaskContext& context, size_t stride,
                                           size_t result_size,
                                           absl::FunctionRef<internal::Sum(const Lane&)> run) {
  const size_t blocks = context.shard.blocks().size();
  const size_t lanes = CountLanes(context.shard, stride, result_size);
  // They are added in order. With one thread, few of them need be there at a time.
  const size_t at_once = context.pool.threads() == 1 ? 1 : lanes;
  std::vector<internal::Sum> sums(at_once);
  internal::Sum total;
  for (size_t first = 0; first < lanes; first += at_once) {
    context.pool.ParallelFor(at_once, [&](size_t i) {
      const size_t lane = first + i;
      sums[i] = run({context, lane, blocks * lane / lanes, blocks * (lane + 1) / lanes});
    });
    for (internal::Sum& sum : sums) RETURN_IF_ERROR(AddSum(std::move(sum), total));
  }
  return total;
}

}  // namespace talweg
