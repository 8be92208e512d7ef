#include "worker/run_task.h"

namespace talweg {

absl::StatusOr<internal::Sum> RunTask(const internal::Task& task, const internal::ShardInput& input,
                                      const TaskContext& context, uint32_t shards,
                                      internal::ShardOutput& output) {
  switch (task.kind_case()) {
    case internal::Task::kSurvey:
      return RunSurvey(task.survey(), context);
    case internal::Task::kFindFields:
      return RunFindFields(task.find_fields(), context, output);
    case internal::Task::kSweep:
      return RunSweep(task.sweep(), input, context, output);
    case internal::Task::kAscent:
      return RunAscent(task.ascent(), input, context, output);
    case internal::Task::kBatch:
      return RunBatch(task.batch(), input, context, output);
    case internal::Task::kLocalSteps:
      return RunLocalSteps(task.local_steps(), context);
    case internal::Task::kCensus:
      return RunCensus(context, output);
    case internal::Task::kCountSplit:
      return RunCountSplit(task.count_split(), shards, context);
    case internal::Task::kDescribe:
      return RunDescribe(context, output);
    case internal::Task::kScore:
      return RunScore(task.score(), context, output);
    default:
      return MalformedTask();
  }
}

}  // namespace talweg
