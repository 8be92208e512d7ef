#include "worker/shards/shard.h"

#include <numeric>
#include <utility>

namespace talweg {

Shard::Shard(std::vector<Block> blocks) : blocks_(std::move(blocks)), first_rows_{0} {
  for (const Block& block : blocks_) {
    const size_t end = rows() + block.rows();
    block_of_bucket_.resize((end + kBucketRows - 1) / kBucketRows, first_rows_.size() - 1);
    first_rows_.push_back(end);
    entries_ += block.starts.back();
    weight_ += block.weights.empty()
                   ? block.rows()
                   : std::accumulate(block.weights.begin(), block.weights.end(), 0.0);
  }
}

}  // namespace talweg
