#include <new>
#include <optional>

#include "tests/reference/table.h"
#include "tests/support/status_matchers.h"
#include "tests/support/test_cluster.h"

namespace talweg::reference {
namespace {

using Code = absl::StatusCode;
using Iterate = v1::GetModelRequest;
using testing::HasSubstr;

const v1::Problem& Logistic() {
  static const v1::Problem problem = ProblemFrom("loss { kind: LOGISTIC } l2: 0.001");
  return problem;
}

// Every number that has to repeat.
Vector Outcome(const absl::StatusOr<v1::Model>& result) {
  const v1::Model model = Must(result);
  Vector numbers(model.weights().begin(), model.weights().end());
  numbers.insert(numbers.end(), model.intercept().begin(), model.intercept().end());
  numbers.insert(numbers.end(), {model.status().objective(), model.status().gap(),
                                 static_cast<double>(model.status().steps())});
  return numbers;
}

struct Variant {
  const char* name;
  const char* method;
  size_t classes = 2;
};

void PrintTo(const Variant& variant, std::ostream* out) { *out << variant.name; }

class SameBitsTest : public testing::TestWithParam<Variant> {
 protected:
  static v1::JobSpec Job(size_t rows = 400) {
    const TableShape shape{
        .rows = rows, .features = 150, .classes = GetParam().classes, .density = 0.1};
    v1::JobSpec spec = LibsvmJob(RandomTable(Logistic().loss(), shape, 1).Libsvm(), Logistic(),
                                 MethodFrom(GetParam().method));
    spec.set_shards(7);
    spec.set_seed(5);
    return spec;
  }
};

TEST_P(SameBitsTest, WhateverTheWorkersAndThreads) {
  const v1::JobSpec spec = Job(/*rows=*/3000);
  const Vector expected = Outcome(TestCluster(1, 1).Train(spec));
  EXPECT_EQ(Outcome(TestCluster(4, 1).Train(spec)), expected);
  EXPECT_EQ(Outcome(TestCluster(1, 3).Train(spec)), expected);
  EXPECT_EQ(Outcome(TestCluster(9, 2).Train(spec)), expected);
}

TEST_P(SameBitsTest, WhenAWorkerLeaves) {
  const v1::JobSpec spec = Job();
  const Vector expected = Outcome(TestCluster().Train(spec));
  for (const int survivors : {0, 2}) {
    for (const uint64_t round : {1, 2, 3, 6}) {
      TestCluster cluster(survivors);
      std::optional<StallingWorker> lost(std::in_place, cluster, round);
      const std::string job = cluster.Submit(spec);
      ASSERT_TRUE(lost->AwaitStall());
      lost.reset();
      if (survivors == 0) cluster.AddWorker();
      EXPECT_EQ(Outcome(cluster.Await(job)), expected) << survivors << " left in round " << round;
    }
  }
}

TEST_P(SameBitsTest, WhenWorkersJoin) {
  const v1::JobSpec spec = Job();
  const Vector expected = Outcome(TestCluster().Train(spec));
  for (const uint64_t round : {1, 2, 3, 6}) {
    TestCluster cluster(0);
    StallingWorker first(cluster, round);
    const std::string job = cluster.Submit(spec);
    ASSERT_TRUE(first.AwaitStall());
    cluster.AddWorker();
    cluster.AddWorker();
    first.Resume();
    EXPECT_EQ(Outcome(cluster.Await(job)), expected) << "round " << round;
  }
}

TEST_P(SameBitsTest, BesideAnotherJobAndWhileBeingPolled) {
  const v1::JobSpec spec = Job();
  TestCluster cluster(2, 2);
  const Vector expected = Outcome(cluster.Train(spec));
  const std::string first = cluster.Submit(spec);
  const std::string second = cluster.Submit(spec);
  for (int poll = 0; poll < 100; ++poll) {
    cluster.Model(first, poll % 2 == 0 ? Iterate::AVERAGE : Iterate::LAST).IgnoreError();
    Must(cluster.coordinator().Status(first, std::chrono::milliseconds(poll % 2)));
  }
  EXPECT_EQ(Outcome(cluster.Await(first)), expected);
  EXPECT_EQ(Outcome(cluster.Await(second)), expected);
}

INSTANTIATE_TEST_SUITE_P(
    Methods, SameBitsTest,
    testing::Values(Variant{"SparseSgd", "kind: SGD batch_rows: 4 steps: 200"},
                    Variant{"StaleSgd", "kind: SGD batch_rows: 4 steps: 200 staleness: 3", 3},
                    Variant{"Adam", "kind: ADAM steps: 60 step_size: 0.02"},
                    Variant{"LocalSteps", "kind: SGD batch_rows: 2 steps: 100 local_steps: 10"},
                    Variant{"Auto", "tolerance: 1e-8"}, Variant{"AutoWithClasses", "", 3}),
    testing::PrintToStringParamName());

class JobTest : public testing::Test {
 protected:
  v1::JobSpec Job(const std::string& method) const {
    return JobFor(table_, Logistic(), MethodFrom(method));
  }
  v1::JobSpec EndlessJob() const { return Job("kind: GD step_size: 0.5 steps: 1000000000000"); }

  const Table table_ = RandomTable(Logistic().loss(), {}, 1);
};

TEST_F(JobTest, TheSeedChoosesTheBatches) {
  v1::JobSpec spec = Job("kind: SGD batch_rows: 2 steps: 20 step_size: 0.1");
  const Vector first = Outcome(TestCluster().Train(spec));
  spec.set_seed(1);
  EXPECT_NE(Outcome(TestCluster().Train(spec)), first);
}

TEST_F(JobTest, ARunningJobShowsItsIteratesButNoResult) {
  TestCluster cluster(0);
  StallingWorker worker(cluster, 12);
  const v1::JobSpec spec = EndlessJob();
  const std::string job = cluster.Submit(spec);
  ASSERT_TRUE(worker.AwaitStall());

  const v1::Model average = Must(cluster.Model(job, Iterate::AVERAGE));
  EXPECT_EQ(average.status().state(), v1::JobStatus::RUNNING);
  EXPECT_EQ(average.status().rows(), 60);
  EXPECT_EQ(average.status().features(), 5);
  EXPECT_GT(average.status().bytes(), 0);
  ASSERT_GT(average.status().steps(), 1);
  Iterates expected(spec.method(), Space(Logistic(), 5, 1));
  for (uint64_t t = 0; t < average.status().steps(); ++t) {
    expected.Step(Gradient(table_, Logistic().loss(), expected.last));
  }
  EXPECT_LT(Difference(PointOf(average, table_), expected.Average()), 1e-12);
  EXPECT_LT(Difference(PointOf(Must(cluster.Model(job, Iterate::LAST)), table_), expected.last),
            1e-12);
  EXPECT_THAT(cluster.Model(job, Iterate::RESULT),
              IsError(Code::kFailedPrecondition, HasSubstr("running")));
}

TEST_F(JobTest, AJobWaitsForAWorker) {
  TestCluster cluster(0);
  const std::string job = cluster.Submit(Job("kind: GD"));
  EXPECT_EQ(Must(cluster.coordinator().Status(job)).state(), v1::JobStatus::QUEUED);
  EXPECT_THAT(cluster.Model(job, Iterate::AVERAGE),
              IsError(Code::kFailedPrecondition, HasSubstr("queued")));
  cluster.AddWorker();
  EXPECT_EQ(Must(cluster.Await(job)).status().steps(), 10);
}

TEST_F(JobTest, CancelEndsAJobInEveryStateAndFreesItsShards) {
  TestCluster cluster(0);
  EXPECT_EQ(Must(cluster.coordinator().Cancel(cluster.Submit(EndlessJob()))).state(),
            v1::JobStatus::CANCELLED);
  for (const uint64_t round : {1, 2, 9}) {
    StallingWorker worker(cluster, round);
    const std::string job = cluster.Submit(EndlessJob());
    ASSERT_TRUE(worker.AwaitStall());
    EXPECT_EQ(cluster.scheduler().Workers().at(0).shards(), 1);
    EXPECT_EQ(Must(cluster.coordinator().Cancel(job)).state(), v1::JobStatus::CANCELLED);
    EXPECT_EQ(cluster.scheduler().Workers().at(0).shards(), 0);
    EXPECT_THAT(cluster.Await(job), IsError(Code::kFailedPrecondition, HasSubstr("cancelled")));
    worker.Resume();
    EXPECT_THAT(cluster.Train(Job("kind: GD")), IsOk());
  }
}

TEST_F(JobTest, CancelLeavesAFinishedJobAsItIs) {
  TestCluster cluster;
  const v1::Model model = Must(cluster.Train(Job("kind: GD")));
  const std::string& job = model.status().job();
  EXPECT_EQ(Must(cluster.coordinator().Cancel(job)).state(), v1::JobStatus::SUCCEEDED);
  EXPECT_EQ(Outcome(cluster.Await(job)), Outcome(model));
}

TEST_F(JobTest, DeleteForgetsOneJob) {
  TestCluster cluster;
  const std::string running = cluster.Submit(EndlessJob());
  const std::string finished = Must(cluster.Train(Job("kind: GD"))).status().job();
  ASSERT_THAT(cluster.coordinator().Delete(running), IsOk());
  EXPECT_THAT(cluster.coordinator().Status(running), IsError(Code::kNotFound, HasSubstr(running)));
  EXPECT_THAT(cluster.coordinator().Delete(running), IsError(Code::kNotFound, HasSubstr(running)));
  ASSERT_EQ(cluster.coordinator().Jobs()->size(), 1);
  EXPECT_EQ(cluster.coordinator().Jobs()->at(0).job(), finished);
}

TEST_F(JobTest, TheTimeLimitEndsAJobWithAModel) {
  for (const char* method :
       {"kind: GD steps: 1000000000000", "", "kind: SGD batch_rows: 1 passes: 1e9 staleness: 4",
        "kind: ADAM passes: 1e9 local_steps: 5",
        "kind: SGD passes: 1e12 local_steps: 4000000000"}) {
    for (const double seconds : {1e-12, 0.02}) {
      v1::JobSpec spec = Job(method);
      if (spec.method().kind() == v1::Method::AUTO && seconds > 1e-12) continue;
      SCOPED_TRACE(testing::Message() << method << " for " << seconds << " s");
      spec.set_time_limit(seconds);
      const v1::Model model = Must(TestCluster().Train(spec));
      EXPECT_EQ(model.status().stop_reason(), v1::JobStatus::TIME_LIMIT);
      EXPECT_THAT(model.status().message(), HasSubstr("time limit"));
      EXPECT_TRUE(model.status().has_gap());
      EXPECT_NEAR(model.status().objective(), Objective(table_, Logistic(), PointOf(model, table_)),
                  1e-12);
    }
  }
}

TEST_F(JobTest, AWorkerThatRunsOutOfMemoryFailsTheJobAndLivesOn) {
  struct Exhausted final : FileSource {
    absl::StatusOr<std::shared_ptr<const File>> Open(const std::string&, uint64_t) const override {
      throw std::bad_alloc();
    }
  } files;
  ThreadPool pool(2);
  TestCluster cluster(0);
  const InMemoryWorker worker(cluster.scheduler(), files, pool);
  for (int job = 0; job < 2; ++job) {
    EXPECT_THAT(cluster.Train(Job("")),
                IsError(Code::kAborted, HasSubstr("a worker ran out of memory")));
  }
}

TEST_F(JobTest, AServerThatRunsOutOfMemoryFailsOnlyTheJob) {
  struct Exhausted final : OrderSender {
    void Send(Dispatch dispatch) override {
      if (dispatch.task) throw std::bad_alloc();
    }
  };
  TestCluster cluster(0);
  internal::Hello hello;
  hello.set_protocol_version(kProtocolVersion);
  const WorkerId id = Must(cluster.scheduler().AddWorker(hello, "", std::make_shared<Exhausted>()));
  EXPECT_THAT(cluster.Train(Job("")),
              IsError(Code::kAborted, HasSubstr("the server ran out of memory")));
  cluster.scheduler().RemoveWorker(id);
  cluster.AddWorker();
  EXPECT_THAT(cluster.Train(Job("")), IsOk());
}

TEST_F(JobTest, KeysFromZeroToTheLargestMeanTheSameInEveryShard) {
  for (const uint32_t shards : {1, 3, 50}) {
    v1::JobSpec spec = LibsvmJob(
        "5 0:1\n7 18446744073709551615:1\n9 4294967296:1\n11 9223372036854775808:1\n"
        "12 18446744073709551615:1 0:1\n",
        ProblemFrom("loss { kind: SQUARED } l2: 0 no_intercept: true"),
        MethodFrom("kind: SGD batch_rows: 1 steps: 1000 step_size: 0.5"));
    spec.set_shards(shards);
    const v1::Model model = Must(TestCluster(2).Train(spec));
    EXPECT_THAT(model.feature_keys(), testing::ElementsAre(0, 1ULL << 32, 1ULL << 63, UINT64_MAX));
    EXPECT_THAT(model.weights(), testing::Pointwise(testing::DoubleNear(1e-11), {5, 9, 11, 7}));
  }
}

}  // namespace
}  // namespace talweg::reference
