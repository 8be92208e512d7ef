// What the scheduler does about one kind of trouble at a time. All times are virtual.

#include <fmt/core.h>

#include "tests/simulation/sample_jobs.h"
#include "tests/simulation/simulated_cluster.h"
#include "tests/support/status_matchers.h"

namespace talweg {
namespace {

using Code = absl::StatusCode;
using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

// A round of a worker with two shards takes 0.02 s.
v1::JobSpec Steps(uint64_t steps, uint32_t shards = 4) {
  v1::JobSpec spec = SampleJob{"", kLogistic, "kind: GD step_size: 0.1"}.Spec(shards);
  spec.mutable_method()->set_steps(steps);
  return spec;
}

void FullDisk(const Dispatch& /*dispatch*/, internal::Report& report) {
  report.set_error_code(static_cast<int>(Code::kResourceExhausted));
  report.set_error("the disk is full");
}

class ScenarioTest : public testing::Test {
 protected:
  ScenarioTest() { cluster_.checkpoint_chance = 0; }

  // Returns the seconds that the job took.
  double Train(const v1::JobSpec& spec) {
    const double start = cluster_.seconds();
    const v1::Model model = Must(cluster_.Train(spec));
    const v1::Model expected = Must(TestCluster().Train(spec));
    EXPECT_THAT(model.weights(), testing::ElementsAreArray(expected.weights()));
    return cluster_.seconds() - start;
  }

  size_t Total(size_t SimulatedWorker::* count) {
    size_t total = 0;
    for (const SimulatedWorker& worker : cluster_.workers()) total += worker.*count;
    return total;
  }

  SimulatedCluster cluster_;
};

TEST_F(ScenarioTest, AJoinerWarmsUpWhileTheRoundsGoOn) {
  double last_answer = 0;
  double longest_pause = 0;
  const auto watch = [&](const Dispatch& dispatch, internal::Report&) {
    if (!dispatch.task->has_sweep()) return;
    if (last_answer > 0) longest_pause = std::max(longest_pause, cluster_.seconds() - last_answer);
    last_answer = cluster_.seconds();
  };
  SimulatedWorker& first = cluster_.AddWorker({.tamper = watch});
  cluster_.In(3, [&] { cluster_.AddWorker({.parse_time = 2, .tamper = watch}); });
  cluster_.In(6, [&] { EXPECT_EQ(first.Status().shards(), 4); });
  cluster_.In(8, [&] { EXPECT_EQ(first.Status().shards(), 2); });
  const double seconds = Train(Steps(1000));
  EXPECT_GT(seconds, 8);
  EXPECT_LT(seconds, 26);  // Alone it takes 42.
  EXPECT_LT(longest_pause, 0.1);
}

TEST_F(ScenarioTest, ASlowWorkerDoesNotSetThePaceAndGetsWorkAgainWhenItRecovers) {
  for (int i = 0; i < 3; ++i) cluster_.AddWorker();
  SimulatedWorker& slow = cluster_.AddWorker();
  cluster_.In(2, [&] { slow.traits.slowness = 10; });
  cluster_.In(8, [&] {
    EXPECT_TRUE(slow.Status().slow());
    EXPECT_EQ(slow.Status().shards(), 0);
  });
  cluster_.In(30, [&] { slow.traits.slowness = 1; });
  cluster_.In(45, [&] {
    EXPECT_FALSE(slow.Status().slow());
    EXPECT_EQ(slow.Status().shards(), 2);
  });
  const double seconds = Train(Steps(2000, 8));
  EXPECT_GT(seconds, 45);
  EXPECT_LT(seconds, 65);  // With three workers it takes 60, and with all four 40.
  EXPECT_EQ(Total(&SimulatedWorker::loads), 10);
  EXPECT_THAT(cluster_.log(), Contains(HasSubstr("worker 4 ('w3') is slow")));
}

TEST_F(ScenarioTest, AWorkerThatNeverAnswersCostsSecondsAndIsSentNoMore) {
  cluster_.AddWorker();
  SimulatedWorker& frozen = cluster_.AddWorker();
  cluster_.In(2, [&] { frozen.Freeze(1e6); });
  cluster_.In(35, [&] { EXPECT_TRUE(frozen.Status().slow()); });
  v1::JobSpec spec = Steps(1000);
  spec.mutable_method()->set_staleness(3);
  EXPECT_LT(Train(spec), 44);  // One worker takes 40, and 1 to parse the other's shards.
  EXPECT_LE(frozen.longest_queue, 4);
  // The next job knows better from the start.
  EXPECT_LT(Train(Steps(10)), 1);
}

TEST_F(ScenarioTest, AJobIsRescuedFromTheOneWorkerThatHasAllOfIt) {
  cluster_.AddWorker().Freeze(1e6);
  cluster_.AddWorker();
  EXPECT_LT(Train(Steps(10, 1)), 12);
}

TEST_F(ScenarioTest, JitterMovesNothing) {
  for (int i = 0; i < 3; ++i)
    cluster_.AddWorker({.parse_time = 0.1, .latency = 0.002, .jitter = 1.5});
  Train(Steps(3000, 7));
  EXPECT_EQ(Total(&SimulatedWorker::loads), 7);
  EXPECT_THAT(cluster_.log(), IsEmpty());
}

TEST_F(ScenarioTest, NorDoHiccups) {
  for (int i = 0; i < 2; ++i) cluster_.AddWorker();
  for (int i = 1; i < 20; ++i)
    cluster_.In(2 * i, [this, i] { cluster_.workers()[i % 2].Freeze(1); });
  Train(Steps(1000));
  EXPECT_EQ(Total(&SimulatedWorker::loads), 4);
}

TEST_F(ScenarioTest, NorDoWorkersThatAllBecomeBusy) {
  for (int i = 0; i < 6; ++i) cluster_.AddWorker({.jitter = 0.5});
  cluster_.In(2, [&] {
    for (SimulatedWorker& worker : cluster_.workers()) worker.traits.slowness = 3000;
  });
  Train(Steps(200));
  EXPECT_EQ(Total(&SimulatedWorker::loads), 4);
}

TEST_F(ScenarioTest, NorDoesAShardThatIsLargerThanTheRest) {
  std::string rows = "1";
  for (int column = 1; column < 2000; ++column) rows += fmt::format(" {}:1", column);
  v1::JobSpec spec = Steps(300, 2);
  *spec.mutable_files(0)->mutable_content() = rows + "\n0 1:1\n0 2:1\n";
  cluster_.AddWorker({.task_time = 0.2});  // It gets the first row, and with it all the work.
  cluster_.AddWorker({.task_time = 0.001});
  Train(spec);
  EXPECT_EQ(Total(&SimulatedWorker::loads), 2);
}

TEST_F(ScenarioTest, AfterARestartOrForASecondJobNothingIsParsedAgain) {
  for (int i = 0; i < 4; ++i) cluster_.AddWorker();
  for (int i = 1; i < 4; ++i) cluster_.In(2 * i, [&] { cluster_.CrashServer(); });
  // It starts over at the last crash, and waits only until the last worker is back.
  EXPECT_LT(Train(Steps(100, 7)), 6 + 1 + 2.3);
  EXPECT_EQ(Total(&SimulatedWorker::loads), 4 * 7);
  Train(Steps(10, 7));
  EXPECT_EQ(Total(&SimulatedWorker::parses), 7);
}

TEST_F(ScenarioTest, ARestartedServerDoesNotWaitLongForAWorkerThatIsGone) {
  cluster_.AddWorker();
  SimulatedWorker& gone = cluster_.AddWorker();
  cluster_.In(1.1, [&] {
    gone.Kill();
    cluster_.CrashServer();
  });
  EXPECT_LT(Train(Steps(10)), 5);
}

TEST_F(ScenarioTest, AWorkerWithAFullDiskLeavesItsShardsToOthers) {
  cluster_.AddWorker({.tamper = FullDisk});
  EXPECT_THAT(cluster_.Train(Steps(10)),
              IsError(Code::kAborted, HasSubstr("worker 1 ('w0'): the disk is full")));
  cluster_.AddWorker();
  Train(Steps(10));
  EXPECT_THAT(cluster_.log(), Contains(AllOf(HasSubstr("job j"), HasSubstr("worker 1"))));
}

TEST_F(ScenarioTest, AJobWaitsForTheOneWorkerThatHadRoomForIt) {
  cluster_.AddWorker({.tamper = FullDisk});
  SimulatedWorker& big = cluster_.AddWorker();
  cluster_.In(6, [&] { big.Kill(); });
  cluster_.In(60, [&] { big.Connect(); });
  EXPECT_GT(Train(Steps(300)), 60);
}

TEST_F(ScenarioTest, AlsoIfTheOtherIsBackFirstAfterARestart) {
  cluster_.checkpoint_chance = 0.5;
  cluster_.AddWorker({.tamper = FullDisk});
  SimulatedWorker& big = cluster_.AddWorker();
  cluster_.In(6, [&] {
    big.Kill();
    cluster_.CrashServer();
  });
  cluster_.In(60, [&] { big.Connect(); });
  EXPECT_GT(Train(Steps(300)), 60);
}

TEST_F(ScenarioTest, ATaskThatKillsItsWorkersFailsItsJob) {
  int deaths = 0;
  for (int i = 0; i < 3; ++i) {
    cluster_.AddWorker({.tamper = [&, i](const Dispatch& dispatch, internal::Report&) {
      if (!dispatch.task->has_sweep()) return;
      ++deaths;
      cluster_.workers()[i].Kill();
      cluster_.In(5, [&, i] { cluster_.workers()[i].Connect(); });
    }});
  }
  EXPECT_THAT(cluster_.Train(Steps(10)),
              IsError(Code::kAborted, HasSubstr("took down every worker that ran it")));
  EXPECT_LE(deaths, 12);
  for (SimulatedWorker& worker : cluster_.workers()) worker.traits.tamper = nullptr;
  Train(Steps(10));
}

TEST_F(ScenarioTest, DisconnectsAndAFewKillsDuringOneLongRoundFailNothing) {
  SimulatedWorker& worker = cluster_.AddWorker({.parse_time = 10});
  for (int i = 1; i <= 25; ++i) {
    cluster_.In(10 * i, [&, i] { i % 5 == 0 ? worker.Kill() : worker.Disconnect(3); });
    cluster_.In(10 * i + 1, [&] { worker.Connect(); });
  }
  EXPECT_GT(Train(Steps(10)), 250);
}

TEST_F(ScenarioTest, NorDoAnyNumberOfKillsThatWouldHaveComeWithoutTheJob) {
  for (int i = 0; i < 2; ++i) cluster_.AddWorker({.parse_time = 10});
  double seconds = 0;
  for (int i = 0; i < 100; ++i) {
    seconds += 2 + 6 * cluster_.random().Uniform();
    for (SimulatedWorker& worker : cluster_.workers()) {
      cluster_.In(seconds, [&worker] { worker.Kill(); });
      cluster_.In(seconds + 1, [&worker] { worker.Connect(); });
    }
  }
  EXPECT_GT(Train(Steps(10)), seconds);
}

TEST_F(ScenarioTest, AnyNumberOfKillsFailNothingWhileTheJobGetsOn) {
  for (int i = 0; i < 2; ++i) cluster_.AddWorker({.task_time = 0.2, .parse_time = 0.1});
  for (int i = 1; i <= 100; ++i) {
    cluster_.In(3 * i, [this, i] { cluster_.workers()[i % 2].Kill(); });
    cluster_.In(3 * i + 1, [this, i] { cluster_.workers()[i % 2].Connect(); });
  }
  EXPECT_GT(Train(Steps(600)), 300);
}

TEST(SmallServerTest, StalenessThatWouldFillTheMemoryIsRefused) {
  SimulatedCluster cluster(/*seed=*/0, /*check_numbers=*/true, /*memory=*/1'800'000);
  cluster.checkpoint_chance = 0;
  cluster.AddWorker();
  std::string rows = "1";
  for (int column = 1; column < 10'000; ++column) rows += fmt::format(" {}:1", column);
  v1::JobSpec spec = Steps(100);
  *spec.mutable_files(0)->mutable_content() = rows + "\n0 1:1\n";
  spec.mutable_method()->set_staleness(50);
  EXPECT_THAT(cluster.Train(spec),
              IsError(Code::kAborted, AllOf(HasSubstr("80 kB"), HasSubstr("--staleness 5 or"))));
  spec.mutable_method()->set_staleness(5);
  EXPECT_THAT(cluster.Train(spec), IsOk());
}

}  // namespace
}  // namespace talweg
