#include "tests/simulation/simulated_cluster.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "common/base/status.h"
#include "common/job/state.h"
#include "server/jobs/coordinator.h"
#include "server/store/disk_store.h"
#include "tests/support/status_matchers.h"

namespace talweg {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> CheckpointsIn(const fs::path& folder) {
  const std::string prefix = "checkpoint-";
  std::map<uint64_t, fs::path, std::greater<>> numbered;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(prefix)) numbered[std::stoull(name.substr(prefix.size()))] = entry.path();
  }
  std::vector<fs::path> paths;
  paths.reserve(numbered.size());
  for (const auto& [number, path] : numbered) paths.push_back(path);
  return paths;
}

}  // namespace

struct SimulatedCluster::Server {
  Server(const fs::path& folder, SchedulerOptions options)
      : store(Must(DiskStore::Open(folder))), scheduler(std::move(options)) {}

  std::unique_ptr<DiskStore> store;
  Scheduler scheduler;
  std::optional<Coordinator> coordinator;
};

SimulatedCluster::SimulatedCluster(uint64_t seed, bool check_numbers, uint64_t memory)
    : check_numbers_(check_numbers), memory_(memory), world_(seed) {
  StartServer();
}

SimulatedCluster::~SimulatedCluster() { server_->coordinator.reset(); }

void SimulatedCluster::StartServer() {
  const auto log = [this](const std::string& line) {
    if (!world_.time->halted()) log_.push_back(line);
  };
  server_ = std::make_unique<Server>(
      folder_.path(), SchedulerOptions{.log = log,
                                       .check_numbers = check_numbers_,
                                       .settling_seconds = world_.server_run > 0 ? 2.0 : 0.0,
                                       .time = world_.time});
  world_.scheduler = &server_->scheduler;
  world_.files = &server_->store->files();
  world_.time->Resume();
  // From here on, a job that resumes has the world to itself.
  server_->coordinator.emplace(
      server_->scheduler, server_->store->files(), world_.pool,
      JobOptions{.store = server_->store.get(),
                 .checkpoint_is_due =
                     [this](auto, auto) { return world_.random.Uniform() < checkpoint_chance; },
                 .memory = memory_});
}

SimulatedWorker& SimulatedCluster::AddWorker(WorkerTraits traits) {
  workers_.emplace_back(world_, fmt::format("w{}", workers_.size()), std::move(traits)).Connect();
  return workers_.back();
}

void SimulatedCluster::CrashServer(Damage damage) {
  world_.Note("the server crashes");
  damage_ = std::move(damage);
  world_.time->Halt();
}

void SimulatedCluster::RestartServer(const std::string& job) {
  server_->coordinator.reset();
  for (SimulatedWorker& worker : workers_) {
    if (!worker.connected()) continue;
    worker.Disconnect();
    In(world_.random.Uniform(), [&worker] { worker.Connect(); });
  }
  server_.reset();
  ++world_.server_run;
  if (damage_) damage_(CheckpointsIn(folder_.path() / "jobs" / job));
  StartServer();
}

absl::StatusOr<v1::Model> SimulatedCluster::Train(v1::JobSpec spec) {
  ASSIGN_OR_RETURN(v1::JobStatus status, server_->coordinator->Submit(std::move(spec)));
  v1::GetModelRequest request;
  request.set_job(status.job());
  while (!HasEnded(status)) {
    if (world_.time->halted()) {
      if (world_.time->has_run_out()) return absl::DeadlineExceededError("the job hangs");
      RestartServer(request.job());
    }
    ASSIGN_OR_RETURN(status,
                     server_->coordinator->Status(request.job(), std::chrono::milliseconds(1)));
  }
  if (status.state() == v1::JobStatus::FAILED) return absl::AbortedError(status.message());
  return server_->coordinator->Model(request);
}

std::string Essence(const v1::Model& model) {
  const v1::JobStatus& status = model.status();
  v1::Model bare = model;
  bare.clear_status();
  Digest bits;
  bits.Add(bare.SerializeAsString());
  bits.Add(status.validation().SerializeAsString());
  return fmt::format("{} steps, {} rounds, objective {:a}, gap {:a}, model {}", status.steps(),
                     status.rounds(), status.objective(), status.gap(), bits.Text());
}

}  // namespace talweg
