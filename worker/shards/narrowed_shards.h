#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <stop_token>
#include <vector>

#include "common/link/binding.h"
#include "worker/shards/shard.h"

namespace talweg {

// Copies of shards that have only the columns of a Task.columns.
class NarrowedShards {
 public:
  // `columns` ascend, and are columns of `whole`.
  NarrowedShards(const Binding& whole, std::span<const uint32_t> columns,
                 std::shared_ptr<BlockKeeper> keeper);

  bool IsFor(std::span<const uint32_t> columns) const;
  const Binding& binding() const { return binding_; }

  // Copies `whole` at the first call with its number. Threads may ask for different shards.
  absl::StatusOr<const Shard*> Of(uint32_t number, const Shard& whole, const std::stop_token& stop);

 private:
  size_t whole_width_;
  std::vector<uint32_t> columns_;
  Binding binding_;
  std::shared_ptr<BlockKeeper> keeper_;
  std::mutex mutex_;
  std::map<uint32_t, Shard> shards_;
};

}  // namespace talweg
