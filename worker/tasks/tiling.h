#pragma once

#include "absl/functional/function_ref.h"
#include "worker/tasks/tasks.h"

namespace talweg {

// A share of a shard's rows that one thread sums up.
struct Lane {
  const TaskContext& context;
  size_t number;
  size_t first_block;
  size_t end_block;

  // Visits every `stride`-th tile. A tile stays in the cache from its scores to its gradient.
  // `first_row` is its place in the shard. It ends early if the job does.
  void ForEachTile(size_t stride,
                   absl::FunctionRef<void(const Tile&, size_t first_row)> visit) const;
};

size_t CountLanes(const Shard& shard, size_t stride, size_t result_size);

// Splits a shard into as many lanes as are worth a result of `result_size` numbers each, and
// adds up their results. The split depends on the data alone, so the bits do too.
absl::StatusOr<internal::Sum> SumOverLanes(const TaskContext& context, size_t stride,
                                           size_t result_size,
                                           absl::FunctionRef<internal::Sum(const Lane&)> run);

}  // namespace talweg
