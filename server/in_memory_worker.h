#pragma once

#include <memory>

#include "common/base/thread_pool.h"
#include "common/data/files/file.h"
#include "server/rounds/scheduler.h"

namespace talweg {

class WorkerResources;

// A worker in the scheduler's own process, connected for as long as this object lives.
class InMemoryWorker {
 public:
  // All four outlive the worker. Several workers may share a pool and resources. Without
  // `resources` it keeps all rows in memory and caches nothing.
  InMemoryWorker(Scheduler& scheduler, const FileSource& files, ThreadPool& pool,
                 WorkerResources* resources = nullptr);
  ~InMemoryWorker();
  InMemoryWorker(const InMemoryWorker&) = delete;
  InMemoryWorker& operator=(const InMemoryWorker&) = delete;

 private:
  class Link;
  std::shared_ptr<Link> link_;
};

}  // namespace talweg
