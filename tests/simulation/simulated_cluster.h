#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "talweg/v1/model.pb.h"
#include "tests/simulation/simulated_worker.h"
#include "tests/support/scratch_folder.h"

namespace talweg {

// The real server with its state directory, and simulated workers, in virtual time. It runs one job
// at a time. Whatever is to happen during a job is done by events: see In.
class SimulatedCluster {
 public:
  explicit SimulatedCluster(uint64_t seed = 0, bool check_numbers = true,
                            uint64_t memory = UINT64_MAX);
  ~SimulatedCluster();

  // It connects at once.
  SimulatedWorker& AddWorker(WorkerTraits traits = {});
  std::deque<SimulatedWorker>& workers() { return workers_; }

  void In(double seconds, std::function<void()> event) {
    world_.time->In(seconds, std::move(event));
  }
  double seconds() const { return world_.time->seconds(); }
  Random& random() { return world_.random; }

  // For an event: as kill -9. While the server is down, `damage` gets the job's checkpoints, newest
  // first. The workers that were connected return within a second.
  using Damage = std::function<void(const std::vector<std::filesystem::path>&)>;
  void CrashServer(Damage damage = {});

  // A job that fails is Aborted, and one that would wait for ever DeadlineExceeded.
  absl::StatusOr<v1::Model> Train(v1::JobSpec spec);

  // A digest of all that has happened, and when.
  std::string Trace() const { return world_.trace.Text(); }
  // What the scheduler has logged.
  const std::vector<std::string>& log() const { return log_; }

  // The chance of a checkpoint after each step.
  double checkpoint_chance = 0.1;

 private:
  struct Server;

  void StartServer();
  void RestartServer(const std::string& job);

  bool check_numbers_;
  uint64_t memory_;  // The server's.
  ScratchFolder folder_;
  SimulatedWorld world_;
  std::vector<std::string> log_;
  Damage damage_;
  std::unique_ptr<Server> server_;
  std::deque<SimulatedWorker> workers_;
};

// Every number of a model and its job that must not depend on what befell the cluster.
std::string Essence(const v1::Model& model);

}  // namespace talweg
