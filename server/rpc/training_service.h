#pragma once

#include <spdlog/fwd.h>

#include <memory>

#include "server/jobs/coordinator.h"
#include "server/rounds/scheduler.h"

namespace grpc {
class Service;
}

namespace talweg {

// talweg.v1.TrainingService. The references outlive it.
std::unique_ptr<grpc::Service> MakeTrainingService(Coordinator& coordinator,
                                                   const Scheduler& scheduler, JobStore& store,
                                                   spdlog::logger& log);

}  // namespace talweg
