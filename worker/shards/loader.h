#pragma once

#include <map>
#include <span>
#include <stop_token>

#include "common/base/thread_pool.h"
#include "common/data/files/file.h"
#include "worker/resources.h"
#include "worker/shards/parsed_shard.h"

namespace talweg {

struct LoadTools {
  const FileSource& files;
  ThreadPool& pool;
  WorkerResources& resources;
  std::stop_token stop;
  // Called from any thread with the size of each piece that is done, parsed or from the cache.
  absl::FunctionRef<void(uint64_t bytes, bool parsed)> on_progress;
};

// Takes `shards` from the cache, or else parses their pieces in parallel and adds them to it. When
// memory is short it takes a few shards at a time, and one summary lists the features of others
// too. Of those shards' errors, it returns the first in the files. `data` is as in Order.
absl::StatusOr<std::map<uint32_t, LoadedShard>> LoadShards(const internal::Load& load,
                                                           uint64_t data,
                                                           std::span<const uint32_t> shards,
                                                           const LoadTools& tools);

}  // namespace talweg
