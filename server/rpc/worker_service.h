#pragma once

#include <spdlog/fwd.h>

#include <memory>

#include "common/data/files/file_store.h"
#include "server/rounds/scheduler.h"

namespace grpc {
class Service;
}

namespace talweg {

// talweg.internal.WorkerService. The references outlive it.
std::unique_ptr<grpc::Service> MakeWorkerService(Scheduler& scheduler, const FileStore& files,
                                                 spdlog::logger& log);

}  // namespace talweg
