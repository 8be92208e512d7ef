#include "server/metrics/cluster_metrics.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "server/jobs/coordinator.h"
#include "server/rounds/scheduler.h"

namespace talweg {
namespace {

using v1::JobStatus;

constexpr size_t kMostJobsWithSeries = 100;

// A job's name and messages stay out, since the port asks for no token.
void AddJob(const JobStatus& job, MetricList& metrics) {
  const auto add = [&](const char* name, const char* help, double value) {
    metrics.Add(name, help, value, {{"job_id", job.job()}});
  };
  add("talweg_job_progress", "The part of loading or of running that is done.", job.progress());
  add("talweg_job_steps_total", "Steps taken.", job.steps());
  add("talweg_job_rounds_total", "Rounds with the workers.", job.rounds());
  add("talweg_job_traffic_bytes_total", "Traffic with the workers.", job.bytes());
  add("talweg_job_solve_seconds_total", "Time since the rows were loaded.", job.solve_seconds());
  if (job.has_objective()) add("talweg_job_objective", "The objective.", job.objective());
  if (job.has_gap()) add("talweg_job_gap", "The proven distance from the optimum.", job.gap());
  const v1::Recovery& recovery = job.recovery();
  add("talweg_job_checkpoints_total", "Checkpoints written.", recovery.checkpoints());
  add("talweg_job_checkpoint_seconds_total", "Time that the job stood still for checkpoints.",
      recovery.checkpoint_seconds());
  add("talweg_job_resumes_total", "Times that the job went on from a checkpoint.",
      recovery.resumes());
}

}  // namespace

void AddJobMetrics(const Coordinator& coordinator, MetricList& metrics) {
  std::vector<JobStatus> live = coordinator.LiveJobs();
  std::ranges::sort(live, {}, &JobStatus::submitted);
  live.resize(std::min(live.size(), kMostJobsWithSeries));
  for (const JobStatus& job : live) AddJob(job, metrics);

  // A store that cannot be read leaves a gap in the series; /healthz reports it.
  absl::StatusOr<JobStore::Counts> counts = coordinator.CountJobs();
  if (!counts.ok()) return;
  for (int number = JobStatus::QUEUED; number <= JobStatus::State_MAX; ++number) {
    const auto state = static_cast<JobStatus::State>(number);
    metrics.Add("talweg_jobs", "The jobs that the server holds.", (*counts)[state],
                {{"state", absl::AsciiStrToLower(JobStatus::State_Name(state))}});
  }
}

void AddWorkerMetrics(const Scheduler& scheduler, MetricList& metrics) {
  const std::vector<v1::WorkerStatus> workers = scheduler.Workers();
  metrics.Add("talweg_workers", "Connected workers.", workers.size());
  for (const v1::WorkerStatus& worker : workers) {
    const auto add = [&](const char* name, const char* help, double value) {
      metrics.Add(name, help, value,
                  {{"worker", std::to_string(worker.worker())}, {"name", worker.name()}});
    };
    add("talweg_worker_threads", "Compute threads.", worker.threads());
    add("talweg_worker_shards", "Shards held, over all jobs.", worker.shards());
    add("talweg_worker_busy_seconds_total", "Time spent on tasks.", worker.busy_seconds());
    add("talweg_worker_slow", "1 if it gets less work for being slow.", worker.slow());
  }
}

}  // namespace talweg
