#include "server/methods/classical/batches.h"

#include <numeric>

#include "common/link/spans.h"

namespace talweg {

Batches::Batches(const v1::Method& options, const DataSet& data, uint64_t seed)
    : sampler_(options, data.totals.rows(), seed),
      first_rows_(data.shard_rows.size()),
      rows_(2 * data.shard_rows.size()) {
  std::exclusive_scan(data.shard_rows.begin(), data.shard_rows.end(), first_rows_.begin(),
                      uint64_t{0});
}

std::vector<internal::ShardInput> Batches::Inputs(uint64_t step, uint64_t next) {
  const size_t shards = first_rows_.size();
  const auto draw = [&](uint64_t t, size_t offset) {
    if (t == 0) return;
    sampler_.ForEach(t, [&](uint64_t row) {
      // A binary search without branches, which random rows would mispredict.
      size_t shard = 0;
      for (size_t size = shards; size > 1; size -= size / 2) {
        shard += first_rows_[shard + size / 2] <= row ? size / 2 : 0;
      }
      rows_[offset + shard].push_back(row - first_rows_[shard]);
    });
  };
  draw(step, 0);
  draw(next, shards);
  std::vector<internal::ShardInput> inputs;
  inputs.reserve(std::min<size_t>(shards, 64));
  for (uint32_t shard = 0; shard < shards; ++shard) {
    if (rows_[shard].empty() && rows_[shards + shard].empty()) continue;
    internal::ShardInput& input = inputs.emplace_back();
    input.set_shard(shard);
    Assign(input.mutable_rows(), rows_[shard]);
    Assign(input.mutable_next_rows(), rows_[shards + shard]);
    rows_[shard].clear();
    rows_[shards + shard].clear();
  }
  return inputs;
}

}  // namespace talweg
