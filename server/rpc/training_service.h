#pragma once

#include <spdlog/fwd.h>

#include <filesystem>
#include <memory>

#include "common/data/file_store.h"
#include "server/jobs/coordinator.h"
#include "server/rounds/scheduler.h"

namespace grpc {
class Service;
}

namespace talweg {

// talweg.v1.TrainingService. Uploads are kept in `spool_directory`. The references outlive it.
std::unique_ptr<grpc::Service> MakeTrainingService(Coordinator& coordinator,
                                                   const Scheduler& scheduler, FileStore& files,
                                                   std::filesystem::path spool_directory,
                                                   spdlog::logger& log);

}  // namespace talweg
