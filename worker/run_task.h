#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "talweg/internal/link.pb.h"
#include "worker/tasks/tasks.h"

namespace talweg {

// Runs any task but those that set up, on one of a job's `shards`.
absl::StatusOr<internal::Sum> RunTask(const internal::Task& task, const internal::ShardInput& input,
                                      const TaskContext& context, uint32_t shards,
                                      internal::ShardOutput& output);

}  // namespace talweg
