#pragma once

#include <list>
#include <memory>
#include <string>

#include "server/in_memory_worker.h"
#include "server/jobs/coordinator.h"

namespace talweg {

// A server and its workers in one process.
class TestCluster {
 public:
  explicit TestCluster(int workers = 1, int threads = 1);

  Coordinator& coordinator() { return coordinator_; }
  Scheduler& scheduler() { return scheduler_; }
  void AddWorker() { workers_.emplace_back(scheduler_, files_, pool_); }

  // Returns the job's id, and throws if it is refused.
  std::string Submit(v1::JobSpec spec);
  // Waits for the job's end. A failure is InvalidArgument if the input was at fault.
  absl::StatusOr<v1::Model> Await(const std::string& job);
  // Submits and waits.
  absl::StatusOr<v1::Model> Train(v1::JobSpec spec);
  absl::StatusOr<v1::Model> Model(const std::string& job, v1::GetModelRequest::Iterate iterate);

 private:
  friend class StallingWorker;

  ThreadPool pool_;
  FileStore files_;
  Scheduler scheduler_;
  std::list<InMemoryWorker> workers_;
  Coordinator coordinator_{scheduler_, files_, pool_};
};

// A worker that holds back its answers from some round on, which stops a job at a known place.
// Rounds 1 and 2 load the data. Destroying it is the loss of a worker.
class StallingWorker {
 public:
  StallingWorker(TestCluster& cluster, uint64_t round);
  ~StallingWorker();

  // False if no answer was held back within a minute.
  bool AwaitStall();
  void Resume();

 private:
  class Link;
  std::shared_ptr<Link> link_;
};

// A job on one LIBSVM file.
v1::JobSpec LibsvmJob(std::string content, const v1::Problem& problem,
                      const v1::Method& method = {});

}  // namespace talweg
