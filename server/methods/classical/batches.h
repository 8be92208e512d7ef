#pragma once

#include <vector>

#include "common/math/row_sampler.h"
#include "server/methods/method.h"

namespace talweg {

// Draws each step's rows from the whole data set, and sorts them to their shards. So a batch is an
// unbiased sample however the rows are spread.
class Batches {
 public:
  Batches(const v1::Method& options, const DataSet& data, uint64_t seed);

  uint64_t Count(uint64_t step) const { return sampler_.Count(step); }

  // The inputs of the shards that have rows in step `step` or in step `next`. Step 0 has none.
  std::vector<internal::ShardInput> Inputs(uint64_t step, uint64_t next = 0);

 private:
  RowSampler sampler_;
  std::vector<uint64_t> first_rows_;
  std::vector<std::vector<uint32_t>> rows_;  // By shard, first for `step` and then for `next`.
};

}  // namespace talweg
