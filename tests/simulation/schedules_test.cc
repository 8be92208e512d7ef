// Each seed draws a job, a cluster and a schedule of faults. The job must end as if undisturbed.
// TALWEG_SCHEDULES=COUNT@FIRST_SEED runs other seeds, and so replays one that has failed.

#include <array>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <span>

#include <fmt/core.h>

#include "tests/simulation/sample_jobs.h"
#include "tests/simulation/simulated_cluster.h"
#include "tests/support/status_matchers.h"

namespace talweg {
namespace {

namespace fs = std::filesystem;

// The store syncs each write, which only memory makes quick.
class StateInMemory : public testing::Environment {
  void SetUp() override {
    if (fs::is_directory("/dev/shm")) setenv("TMPDIR", "/dev/shm", /*overwrite=*/0);
  }
};
const testing::Environment* const kStateInMemory =
    testing::AddGlobalTestEnvironment(new StateInMemory);

// What has in fact happened, and how often.
using Tally = std::map<std::string, uint64_t>;

class Schedule {
 public:
  Schedule(uint64_t seed, Tally& tally) : cluster_(seed), random_(seed, 1), tally_(tally) {
    cluster_.checkpoint_chance = LogUniform(0.02, 1);
    for (uint64_t i = 1 + random_.Below(4); i > 0; --i) AddWorker();
    // Faults come after so many answers, and so fall within a job whatever its length.
    fault_chance_ = LogUniform(0.01, 0.2);
  }

  SimulatedCluster& cluster() { return cluster_; }

 private:
  double LogUniform(double low, double high) {
    return low * std::pow(high / low, random_.Uniform());
  }

  void AddWorker() {
    cluster_.AddWorker({.threads = static_cast<uint32_t>(1 + random_.Below(3)),
                        .memory = random_.Below(4) == 0 ? 1000 + random_.Below(9000) : 0,
                        .task_time = LogUniform(0.005, 0.05),
                        .parse_time = LogUniform(0.01, 1),
                        .latency = LogUniform(1e-4, 0.05),
                        .jitter = 2 * random_.Uniform(),
                        .repeats = 0.3 * random_.Uniform(),
                        .tamper = [this](const auto&, const auto&) { PlanFault(); }});
  }

  void PlanFault() {
    if (faults_left_ == 0 || random_.Uniform() >= fault_chance_) return;
    --faults_left_;
    cluster_.In(LogUniform(1e-4, 0.3), [this] { Strike(); });
  }

  void Strike() {
    SimulatedWorker& worker = cluster_.workers()[random_.Below(cluster_.workers().size())];
    const auto reconnect = [&] {
      cluster_.In(LogUniform(0.01, 10), [&worker] { worker.Connect(); });
    };
    switch (random_.Below(7)) {
      case 0:
        // Eight deaths in a row would rightly be blamed on the job.
        if (++kills_ >= 8) return;
        ++tally_["workers killed"];
        worker.Kill(LogUniform(1e-4, 10));
        if (random_.Below(2) == 0) worker.cache.clear();
        return reconnect();
      case 1:
        ++tally_["workers cut off"];
        worker.Disconnect(LogUniform(1e-4, 10));
        return reconnect();
      case 2:
        ++tally_["workers frozen"];
        return worker.Freeze(LogUniform(0.5, 60));
      case 3:
        ++tally_["changes of speed"];
        worker.traits.slowness = worker.traits.slowness > 1 ? 1 : LogUniform(3, 100);
        return;
      case 4:
        ++tally_["workers joined"];
        return AddWorker();
      default:
        ++tally_["server crashes"];
        return cluster_.CrashServer([this](const auto& checkpoints) { Damage(checkpoints); });
    }
  }

  void Damage(const std::vector<fs::path>& checkpoints) {
    for (const fs::path& path : checkpoints) {
      const uint64_t size = fs::file_size(path);
      if (size == 0 || random_.Below(2) == 0) return;
      const uint64_t place = random_.Below(size);
      if (random_.Below(2) == 0) {
        ++tally_["checkpoints torn"];
        fs::resize_file(path, place);
        continue;
      }
      ++tally_["checkpoints with a flipped bit"];
      std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
      const int byte = file.seekg(place).get();
      file.seekp(place).put(static_cast<char>(byte ^ (1 << random_.Below(8))));
    }
  }

  SimulatedCluster cluster_;
  Random random_;
  Tally& tally_;
  double fault_chance_ = 0;
  int faults_left_ = 16;
  int kills_ = 0;
};

class SchedulesTest : public testing::Test {
 protected:
  struct Case {
    std::string name;
    v1::JobSpec spec;
    std::string undisturbed;
  };

  const Case& CaseOf(uint64_t seed, std::span<const SampleJob> jobs) {
    const SampleJob& job = jobs[seed % jobs.size()];
    const uint32_t shards = std::array{1, 4, 7}[seed / jobs.size() % 3];
    const std::string name = fmt::format("{} on {} shards", job.name, shards);
    if (!cases_.contains(name)) {
      SimulatedCluster cluster;
      cluster.checkpoint_chance = 0;
      cluster.AddWorker({.remote = false});
      const v1::JobSpec spec = job.Spec(shards);
      cases_[name] = {name, spec, Essence(Must(cluster.Train(spec)))};
    }
    return cases_[name];
  }

  // Returns the trace.
  std::string Run(uint64_t seed, std::span<const SampleJob> jobs = kSampleJobs) {
    const Case& job = CaseOf(seed, jobs);
    Schedule schedule(seed, tally_);
    const absl::StatusOr<v1::Model> model = schedule.cluster().Train(job.spec);
    EXPECT_EQ(model.ok() ? Essence(*model) : model.status().ToString(), job.undisturbed)
        << job.name << "; replay it with TALWEG_SCHEDULES=1@" << seed << "\n"
        << testing::PrintToString(schedule.cluster().log());
    for (const std::string& line : schedule.cluster().log()) {
      for (const char* event : {"has not answered", "is slow", "was lost"}) {
        if (line.find(event) != std::string::npos) ++tally_[fmt::format("logged '{}'", event)];
      }
    }
    return schedule.cluster().Trace();
  }

  Tally tally_;

 private:
  std::map<std::string, Case> cases_;
};

TEST_F(SchedulesTest, EveryOneEndsInTheUndisturbedModel) {
  uint64_t count = 360;
  uint64_t first = 0;
  const char* choice = std::getenv("TALWEG_SCHEDULES");
  if (choice != nullptr) {
    char* rest = nullptr;
    count = std::strtoul(choice, &rest, 10);
    if (*rest == '@') first = std::strtoul(rest + 1, &rest, 10);
    ASSERT_TRUE(count > 0 && *rest == 0) << "TALWEG_SCHEDULES is COUNT or COUNT@FIRST_SEED";
  }
  for (uint64_t seed = first; seed < first + count && !HasFailure(); ++seed) {
    Run(seed);
    if (seed % 10 == 0) Run(seed, kWideJobs);
    ++tally_["schedules"];
  }
  for (const auto& [event, times] : tally_) std::cout << times << " " << event << "\n";
  if (choice == nullptr) {
    EXPECT_EQ(tally_.size(), 12) << "some kind of fault or remedy never came about";
  }
}

TEST_F(SchedulesTest, ASeedRepeatsItsRunExactly) {
  for (uint64_t seed = 12; seed < 48; ++seed) EXPECT_EQ(Run(seed), Run(seed)) << "seed " << seed;
  EXPECT_NE(Run(0), Run(36));
}

}  // namespace
}  // namespace talweg
