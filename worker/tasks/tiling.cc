#include "worker/tasks/tiling.h"

#include <algorithm>

#include "common/base/status.h"
#include "common/link/sum_tree.h"

namespace talweg {

void Lane::ForEachTile(size_t stride, absl::FunctionRef<void(const Tile&)> visit) const {
  constexpr size_t kTileEntries = 4096;
  size_t count = number;
  for (const Block& block : blocks) {
    const size_t row_entries = block.starts.back() / block.rows() + 1;
    const size_t rows = std::clamp<size_t>(kTileEntries / row_entries / 8 * 8, 8, 256);
    for (size_t begin = 0; begin < block.rows(); begin += rows) {
      if (stride > 1 && count++ % stride != 0) continue;
      visit({&block, begin, std::min(begin + rows, block.rows())});
    }
  }
}

absl::StatusOr<internal::Sum> SumOverLanes(const TaskContext& context, size_t stride,
                                           size_t result_size,
                                           absl::FunctionRef<internal::Sum(const Lane&)> run) {
  const std::span blocks = context.shard.blocks();
  const size_t worthwhile = context.shard.entries() / stride / (100 * result_size + 200'000);
  const size_t lanes = std::min(blocks.size(), std::clamp<size_t>(worthwhile, 1, 16));
  std::vector<internal::Sum> sums(lanes);
  context.pool.ParallelFor(lanes, [&](size_t lane) {
    const size_t begin = blocks.size() * lane / lanes;
    const size_t end = blocks.size() * (lane + 1) / lanes;
    sums[lane] = run({lane, blocks.subspan(begin, end - begin)});
  });
  internal::Sum total;
  for (internal::Sum& sum : sums) RETURN_IF_ERROR(AddSum(std::move(sum), total));
  return total;
}

}  // namespace talweg
