#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "common/base/thread_pool.h"
#include "common/data/files/file.h"
#include "common/link/link.h"

namespace talweg {

class WorkerResources;

// A worker for the lifetime of one link: it holds shards and runs tasks on them.
class Worker {
 public:
  // All four outlive the worker.
  Worker(ReportSender& link, const FileSource& files, ThreadPool& pool, WorkerResources& resources);
  // Abandons the work in hand.
  ~Worker();

  // Thread-safe. Work that takes less time than waking a thread is done before this returns.
  void Receive(Dispatch dispatch);

 private:
  class JobQueue;

  ReportSender& link_;
  const FileSource& files_;
  ThreadPool& pool_;
  WorkerResources& resources_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<JobQueue>> jobs_;
  std::vector<std::shared_ptr<JobQueue>> ending_;
};

}  // namespace talweg
