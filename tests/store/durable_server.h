#pragma once

#include <condition_variable>
#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "server/in_memory_worker.h"
#include "server/jobs/coordinator.h"
#include "server/store/disk_store.h"

namespace talweg {

// A coordinator on a state directory, in this process. Destroying it is a crash.
class DurableServer {
 public:
  // It fills in the options' store and log.
  explicit DurableServer(const std::filesystem::path& directory, JobOptions options = {},
                         bool with_worker = true);

  Coordinator* operator->() { return &coordinator_; }
  void AddWorker() { worker_.emplace(scheduler_, store_->files(), pool_); }
  void RemoveWorker() { worker_.reset(); }

  // These end the test on an error.
  std::string Submit(v1::JobSpec spec, std::string rows);
  v1::JobStatus Await(const std::string& job);
  v1::Model Model(const std::string& job,
                  v1::GetModelRequest::Iterate iterate = v1::GetModelRequest::RESULT);
  void AwaitLog(const std::string& text);

 private:
  JobOptions Completed(JobOptions options);

  std::mutex mutex_;
  std::condition_variable logged_;
  std::string log_;
  std::unique_ptr<DiskStore> store_;
  ThreadPool pool_{1};
  Scheduler scheduler_;
  std::optional<InMemoryWorker> worker_;
  Coordinator coordinator_;
};

}  // namespace talweg
