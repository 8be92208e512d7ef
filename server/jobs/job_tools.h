#pragma once

#include "server/jobs/job_options.h"

namespace talweg {

class FileStore;
class ServerMemory;
class Scheduler;
class ThreadPool;

// What all jobs share. It outlives them.
struct JobTools {
  Scheduler& scheduler;
  FileStore& files;
  ThreadPool& pool;
  ServerMemory& memory;
  const JobOptions& options;
};

}  // namespace talweg
