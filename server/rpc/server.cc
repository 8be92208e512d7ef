#include "server/rpc/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>
#include <spdlog/logger.h>

#include <chrono>
#include <utility>

#include "common/base/allocator.h"
#include "common/base/memory.h"
#include "common/base/status.h"
#include "common/base/thread_pool.h"
#include "common/rpc/channel.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "server/access/access.h"
#include "server/access/state_lock.h"
#include "server/rpc/training_service.h"
#include "server/rpc/worker_service.h"
#include "server/store/disk_store.h"

namespace talweg {
namespace {

namespace health = grpc::health::v1;

// gRPC's built-in service cannot be found by reflection, and it starts threads that take turns at
// polling the sockets, which adds a thread switch to every step.
class HealthService final : public health::Health::Service {
  grpc::Status Check(grpc::ServerContext*, const health::HealthCheckRequest* request,
                     health::HealthCheckResponse* reply) override {
    if (!request->service().empty() && request->service() != "talweg.v1.TrainingService") {
      return {grpc::NOT_FOUND, "there is no such service"};
    }
    reply->set_status(health::HealthCheckResponse::SERVING);
    return grpc::Status::OK;
  }
};

// A step that takes longer is abandoned, and the job resumes from its last checkpoint. The rest of
// the time to stop is for writing.
constexpr std::chrono::seconds kTimeToPause(4);

JobOptions OptionsForJobs(JobStore& store, const ServerConfig& config, spdlog::logger& log) {
  return {.store = &store,
          .memory = config.memory.value_or(UsableMemory() / 10 * 8),
          .on_idle = ReturnFreedMemory,
          .inform = [&log](const std::string& line) { log.info("{}", line); },
          .warn = [&log](const std::string& line) { log.warn("{}", line); }};
}

// A server that has had jobs may have had workers, which dial again within a second.
SchedulerOptions OptionsForRounds(const JobStore& store, spdlog::logger& log) {
  const absl::StatusOr jobs = store.List(/*with_ended=*/true);
  return {.log = [&log](const std::string& line) { log.warn("{}", line); },
          .settling_seconds = jobs.ok() && !jobs->empty() ? 2.0 : 0.0};
}

}  // namespace

// Each part uses only those above it, and so is destroyed before them.
struct Server::Parts {
  Parts(StateLock held, std::unique_ptr<DiskStore> opened, const ServerConfig& config,
        spdlog::logger& log)
      : lock(std::move(held)),
        store(std::move(opened)),
        pool(config.threads),
        scheduler(OptionsForRounds(*store, log)),
        coordinator(scheduler, store->files(), pool, OptionsForJobs(*store, config, log)),
        training(MakeTrainingService(coordinator, scheduler, *store, log)),
        work(MakeWorkerService(scheduler, store->files(), log)) {}

  StateLock lock;
  std::unique_ptr<DiskStore> store;
  ThreadPool pool;
  Scheduler scheduler;
  Coordinator coordinator;
  std::unique_ptr<grpc::Service> training;
  std::unique_ptr<grpc::Service> work;
  HealthService health;
  std::optional<std::chrono::sys_seconds> certificate_expiry;
  std::unique_ptr<grpc::Server> port;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerConfig& config,
                                                      spdlog::logger& log) {
  ASSIGN_OR_RETURN(StateLock lock, StateLock::ForServer(config.state_directory));
  std::shared_ptr<grpc::ServerCredentials> security = grpc::InsecureServerCredentials();
  std::optional<std::chrono::sys_seconds> certificate_expiry;
  if (!config.insecure) {
    ASSIGN_OR_RETURN(const Identity identity,
                     EstablishIdentity(config.state_directory, config.identity));
    certificate_expiry = identity.valid_until;
    security = GuardedPort(identity);
  }
  ASSIGN_OR_RETURN(std::unique_ptr<DiskStore> store,
                   DiskStore::Open(config.state_directory, {.cache_bytes = config.cache_bytes}));
  auto parts = std::make_unique<Parts>(std::move(lock), std::move(store), config, log);
  parts->certificate_expiry = certificate_expiry;

  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  ConfigureServer(builder);
  Address bound = config.listen;
  builder.AddListeningPort(config.listen.ToString(), security, &bound.port);
  builder.RegisterService(parts->training.get());
  builder.RegisterService(parts->work.get());
  builder.RegisterService(&parts->health);
  parts->port = builder.BuildAndStart();
  if (parts->port == nullptr) {
    return absl::UnavailableError(fmt::format(
        "cannot listen on {}: the port is in use or reserved, or the host is not this machine "
        "(GRPC_VERBOSITY=error shows the details)",
        config.listen.ToString()));
  }
  return std::unique_ptr<Server>(new Server(std::move(parts), std::move(bound)));
}

Server::Server(std::unique_ptr<Parts> parts, Address address)
    : parts_(std::move(parts)), address_(std::move(address)) {}

const Coordinator& Server::coordinator() const { return parts_->coordinator; }
const Scheduler& Server::scheduler() const { return parts_->scheduler; }

std::optional<std::chrono::sys_seconds> Server::certificate_expiry() const {
  return parts_->certificate_expiry;
}

Server::~Server() {
  parts_->coordinator.Suspend(kTimeToPause);
  // Workers' streams never end by themselves, so there is nothing to wait for.
  parts_->port->Shutdown(std::chrono::system_clock::now());
}

}  // namespace talweg
