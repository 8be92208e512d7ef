#pragma once

#include <span>
#include <stop_token>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/thread_pool.h"
#include "common/link/binding.h"
#include "worker/shards/shard.h"

// The tasks of task.proto on one shard. Their results do not depend on the number of threads.
namespace talweg {

// A message holds at most 2 GiB.
inline constexpr size_t kLongestList = size_t{1} << 28;

struct TaskContext {
  const Shard& shard;
  uint32_t shard_number;
  const Binding& binding;
  ThreadPool& pool;
  std::stop_token stop;  // Once it is set, the result no longer matters.
};

absl::StatusOr<internal::Sum> RunSurvey(const internal::Survey& survey, const TaskContext& context);

absl::StatusOr<internal::Sum> RunFindFields(const internal::FindFields& request,
                                            const TaskContext& context,
                                            internal::ShardOutput& output);

absl::StatusOr<internal::Sum> RunSweep(const internal::Sweep& sweep,
                                       const internal::ShardInput& input,
                                       const TaskContext& context, internal::ShardOutput& output);

// The blocks that an ascent has open at a time.
inline constexpr size_t kAscentBlocks = 8;

absl::StatusOr<internal::Sum> RunAscent(const internal::Ascent& ascent,
                                        const internal::ShardInput& input,
                                        const TaskContext& context, internal::ShardOutput& output);

absl::StatusOr<internal::Sum> RunBatch(const internal::Batch& batch,
                                       const internal::ShardInput& input,
                                       const TaskContext& context, internal::ShardOutput& output);

absl::StatusOr<internal::Sum> RunLocalSteps(const internal::LocalSteps& steps,
                                            const TaskContext& context);

internal::Sum RunCensus(const TaskContext& context, internal::ShardOutput& output);

absl::StatusOr<internal::Sum> RunCountSplit(const internal::Split& split, uint32_t shards,
                                            const TaskContext& context);

internal::Sum RunDescribe(const TaskContext& context, internal::ShardOutput& output);

// `context` has the held-out rows.
absl::StatusOr<internal::Sum> RunScore(const internal::Score& score, const TaskContext& context,
                                       internal::ShardOutput& output);

inline absl::Status MalformedTask() {
  return absl::InternalError("a worker was sent a task that does not fit its shard");
}

}  // namespace talweg
