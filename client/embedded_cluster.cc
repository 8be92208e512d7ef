#include "client/embedded_cluster.h"

#include <chrono>
#include <list>

#include "common/base/memory.h"
#include "common/base/status.h"
#include "common/base/thread_pool.h"
#include "common/data/files/file_store.h"
#include "common/job/state.h"
#include "server/in_memory_worker.h"
#include "server/jobs/coordinator.h"
#include "server/rounds/scheduler.h"
#include "worker/resources.h"

namespace talweg {
namespace {

constexpr std::chrono::milliseconds kWatchPeriod(100);

class EmbeddedCluster final : public Cluster {
 public:
  // The limit is all the memory, since a job's estimate is generous enough to cover the worker's
  // vectors too.
  EmbeddedCluster(int workers, int threads)
      : pool_(threads), coordinator_(scheduler_, files_, pool_, {.memory = UsableMemory()}) {
    for (int i = 0; i < workers; ++i) workers_.emplace_back(scheduler_, files_, pool_, &resources_);
  }

  absl::StatusOr<v1::JobStatus> Submit(v1::JobSpec spec, std::span<const NamedFile> files,
                                       UploadProgress) override {
    for (int i = 0; const auto& [name, file] : files) {
      if (i == spec.files_size()) spec.add_files();
      v1::DataFile& entry = *spec.mutable_files(i++);
      entry.set_name(name);
      entry.set_upload_id(files_.Add(file));
    }
    return coordinator_.Submit(std::move(spec));
  }

  absl::StatusOr<v1::JobStatus> Status(const std::string& job) override {
    return coordinator_.Status(job);
  }

  absl::StatusOr<v1::JobStatus> Watch(const std::string& job, Watcher watcher) override {
    ASSIGN_OR_RETURN(v1::JobStatus status, coordinator_.Status(job));
    while (watcher(status) && !HasEnded(status)) {
      ASSIGN_OR_RETURN(status, coordinator_.Status(job, kWatchPeriod));
    }
    return status;
  }

  absl::StatusOr<v1::JobHistory> History(const std::string& job) override {
    return coordinator_.History(job);
  }

  absl::StatusOr<v1::Model> Model(const v1::GetModelRequest& request) override {
    return coordinator_.Model(request);
  }

  absl::StatusOr<v1::JobStatus> Cancel(const std::string& job) override {
    return coordinator_.Cancel(job);
  }

  absl::Status Delete(const std::string& job) override { return coordinator_.Delete(job); }

  absl::StatusOr<std::vector<v1::JobStatus>> Jobs() override { return coordinator_.Jobs(); }

  absl::StatusOr<std::vector<v1::WorkerStatus>> Workers() override { return scheduler_.Workers(); }

 private:
  // Each uses those above it, so the jobs end first.
  ThreadPool pool_;
  FileStore files_;
  Scheduler scheduler_{{.check_numbers = false}};
  // Rows that would crowd out the server and the vectors go to temporary files.
  WorkerResources resources_{{.row_memory = UsableMemory() / 3 * 2}};
  std::list<InMemoryWorker> workers_;
  Coordinator coordinator_;
};

}  // namespace

std::unique_ptr<Cluster> MakeEmbeddedCluster(int workers, int threads) {
  return std::make_unique<EmbeddedCluster>(workers, threads);
}

}  // namespace talweg
