#pragma once

#include <map>
#include <memory>
#include <span>
#include <stop_token>

#include "common/base/thread_pool.h"
#include "common/data/file.h"
#include "worker/shards/shard_builder.h"

namespace talweg {

struct LoadedShard {
  std::unique_ptr<ShardBuilder> builder;
  internal::ShardSummary summary;
};

struct LoadTools {
  const FileSource& files;
  ThreadPool& pool;
  std::stop_token stop;
  // Called from any thread with the size of each piece that has been read.
  absl::FunctionRef<void(uint64_t)> on_progress;
};

// Parses the pieces of `shards` in parallel. Of several errors, it returns the first in the files.
absl::StatusOr<std::map<uint32_t, LoadedShard>> LoadShards(const internal::Load& load,
                                                           std::span<const uint32_t> shards,
                                                           const LoadTools& tools);

}  // namespace talweg
