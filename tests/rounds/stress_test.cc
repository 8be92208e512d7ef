// Several jobs on real threads, while workers come and go. ThreadSanitizer has most to see here.

#include <atomic>
#include <list>
#include <optional>
#include <thread>

#include "common/job/state.h"
#include "server/rounds/job_rounds.h"
#include "tests/reference/table.h"
#include "tests/support/status_matchers.h"
#include "tests/support/test_cluster.h"

namespace talweg::reference {
namespace {

using Code = absl::StatusCode;
using testing::ElementsAreArray;
using testing::HasSubstr;

v1::JobSpec Job(const std::string& method, uint32_t shards = 10) {
  const v1::Problem problem = ProblemFrom("loss { kind: LOGISTIC } l2: 0.001");
  const Table table = RandomTable(problem.loss(), {.rows = 400, .features = 40, .density = 0.2}, 1);
  v1::JobSpec spec = LibsvmJob(table.Libsvm(), problem, MethodFrom(method));
  spec.set_shards(shards);
  return spec;
}

v1::JobStatus StatusOf(TestCluster& cluster, const std::string& job) {
  return Must(cluster.coordinator().Status(job, std::chrono::milliseconds(1)));
}

TEST(StressTest, JobsKeepTheirBitsWhileWorkersComeAndGo) {
  std::vector<v1::JobSpec> specs;
  for (const char* method :
       {"tolerance: 1e-9", "kind: SGD batch_rows: 4 steps: 3000 staleness: 3 step_size: 0.1",
        "kind: ADAM steps: 1000 step_size: 0.02", "kind: SGD steps: 2000 local_steps: 5"}) {
    specs.push_back(Job(method));
  }
  TestCluster cluster(1, 2);
  std::vector<std::string> jobs;
  jobs.reserve(specs.size());
  for (const v1::JobSpec& spec : specs) jobs.push_back(cluster.Submit(spec));

  // The first worker stays, and the others leave only once each job has got further, so that no job
  // can be taken for the cause.
  Random random(1);
  std::list<StallingWorker> visitors;
  int departures = 0;
  for (bool running = true; running;) {
    while (visitors.size() < 3) visitors.emplace_back(cluster, /*round=*/UINT64_MAX);
    running = false;
    for (const std::string& job : jobs) {
      v1::JobStatus status = Must(cluster.coordinator().Status(job));
      for (const uint64_t rounds = status.rounds();
           !HasEnded(status) && status.rounds() == rounds;) {
        cluster.scheduler().Workers();
        status = Must(cluster.coordinator().Status(job));
        std::this_thread::yield();
      }
      running |= !HasEnded(status);
    }
    for (uint64_t i = random.Below(3); i < 3; ++i, ++departures) visitors.pop_front();
  }
  EXPECT_GT(departures, 0);
  for (size_t i = 0; i < jobs.size(); ++i) {
    const v1::Model expected = Must(TestCluster().Train(specs[i]));
    EXPECT_THAT(Must(cluster.Await(jobs[i])).weights(), ElementsAreArray(expected.weights()));
  }
}

TEST(StressTest, AShortJobIsNotStuckBehindALongOne) {
  TestCluster cluster(2);
  // This one's first round alone would take days.
  const std::string endless =
      cluster.Submit(Job("kind: SGD passes: 1e12 local_steps: 4000000000 step_size: 0.1"));
  while (StatusOf(cluster, endless).state() != v1::JobStatus::RUNNING) continue;
  for (const v1::WorkerStatus& worker : cluster.scheduler().Workers())
    EXPECT_EQ(worker.shards(), 5);
  EXPECT_THAT(cluster.Train(Job("")), IsOk());
  EXPECT_EQ(StatusOf(cluster, endless).state(), v1::JobStatus::RUNNING);
}

// A worker that holds its orders until it is told to answer or to die.
class Puppet final : public OrderSender {
 public:
  void Send(Dispatch dispatch) override {
    const std::scoped_lock lock(mutex_);
    if (dispatch.task) orders_.push_back(std::move(dispatch.order));
  }
  std::vector<internal::Order> Orders() {
    const std::scoped_lock lock(mutex_);
    return orders_;
  }

 private:
  std::mutex mutex_;
  std::vector<internal::Order> orders_;
};

// Runs one round that loads one shard, on a thread of its own.
class LoneRound {
 public:
  LoneRound(Scheduler& scheduler, const std::string& job, const Reach* reach = nullptr)
      : thread_([this, &scheduler, job, reach](const std::stop_token& stop) {
          internal::Task task;
          task.mutable_load();
          status_ = JobRounds(scheduler, job, 1, counters_, stop, reach).Run(task).status();
          ended_ = true;
        }) {}

  bool ended() const { return ended_; }
  std::string WaitingFor() const { return counters_.WaitingFor(); }
  absl::Status Join() {
    thread_.join();
    return status_;
  }

 private:
  RoundCounters counters_;
  absl::Status status_;
  std::atomic<bool> ended_ = false;
  std::jthread thread_;
};

class PuppetTest : public testing::Test {
 protected:
  void Connect() {
    internal::Hello hello;
    hello.set_protocol_version(kProtocolVersion);
    puppet_ = std::make_shared<Puppet>();
    id_ = Must(scheduler_.AddWorker(hello, "", puppet_));
  }

  void Answer(const internal::Order& order) {
    internal::Report report;
    report.set_job(order.job());
    report.set_ticket(order.ticket());
    report.add_outputs();
    scheduler_.Receive(id_, report);
  }

  static void Until(const std::function<bool()>& condition) {
    while (!condition()) std::this_thread::yield();
  }

  Scheduler scheduler_;
  std::shared_ptr<Puppet> puppet_;
  WorkerId id_ = 0;
};

// The innocent round is the longer one: it ends only on a worker that the killer never reaches.
TEST_F(PuppetTest, AJobThatSharesWorkersWithAKillerIsNotBlamed) {
  LoneRound killer(scheduler_, "killer");
  LoneRound innocent(scheduler_, "innocent");
  const auto is_held = [](const LoneRound& job) {
    return job.ended() || job.WaitingFor().find("alone") != std::string::npos;
  };
  const auto order_of = [&](const std::string& job) -> std::optional<internal::Order> {
    for (const internal::Order& order : puppet_->Orders()) {
      if (order.job() == job) return order;
    }
    return std::nullopt;
  };
  int deaths = 0;
  for (Connect(); true; Connect(), ++deaths) {
    // A job may still say that it is held when its turn has come, so nothing is decided for good.
    Until([&] {
      const std::optional order = order_of("innocent");
      if (order_of("killer")) return order || is_held(innocent);
      if (order && is_held(killer)) Answer(*order);
      return killer.ended() && innocent.ended();
    });
    if (killer.ended()) break;
    scheduler_.RemoveWorker(id_);
  }
  EXPECT_EQ(deaths, 8);
  EXPECT_THAT(killer.Join(), IsError(Code::kAborted, HasSubstr("took down every worker")));
  ASSERT_TRUE(innocent.ended());
  EXPECT_THAT(innocent.Join(), IsOk());
}

struct FakeReach final : Reach {
  bool CanRead(WorkerId worker, uint32_t) const override { return worker == reader; }
  std::string Lack(uint32_t) const override { return "waiting for rows.svm"; }
  absl::Status Check() const override {
    return changed ? absl::DataLossError("rows.svm has changed") : absl::OkStatus();
  }

  std::atomic<WorkerId> reader = 0;
  std::atomic<bool> changed = false;
};

TEST_F(PuppetTest, AShardWaitsForAWorkerThatCanReadIt) {
  FakeReach reach;
  LoneRound first(scheduler_, "first", &reach);
  Until([&] { return first.WaitingFor() == "waiting for a worker to connect"; });
  Connect();
  Until([&] { return first.WaitingFor() == "waiting for rows.svm"; });
  EXPECT_TRUE(puppet_->Orders().empty());
  reach.reader = id_;
  scheduler_.AnnounceChange();
  Until([&] { return !puppet_->Orders().empty(); });
  EXPECT_EQ(first.WaitingFor(), "");
  reach.changed = true;
  scheduler_.AnnounceChange();
  EXPECT_THAT(first.Join(), IsError(Code::kDataLoss, HasSubstr("has changed")));
}

}  // namespace
}  // namespace talweg::reference
