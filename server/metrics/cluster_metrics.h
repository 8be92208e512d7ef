#pragma once

#include "common/monitoring/metric_list.h"

namespace talweg {

class Coordinator;
class Scheduler;

// Of the jobs that have not ended, the oldest get series of their own.
void AddJobMetrics(const Coordinator& coordinator, MetricList& metrics);
void AddWorkerMetrics(const Scheduler& scheduler, MetricList& metrics);

}  // namespace talweg
