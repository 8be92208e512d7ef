#pragma once

#include "worker/tasks/tasks.h"

// The tasks of task.proto that serve validation.
namespace talweg {

internal::Sum RunCensus(const TaskContext& context, internal::ShardOutput& output);

absl::StatusOr<internal::Sum> RunCountSplit(const internal::Split& split, uint32_t shards,
                                            const TaskContext& context);

internal::Sum RunDescribe(const TaskContext& context, internal::ShardOutput& output);

// `context` has the held-out rows.
absl::StatusOr<internal::Sum> RunScore(const internal::Score& score, const TaskContext& context,
                                       internal::ShardOutput& output);

}  // namespace talweg
