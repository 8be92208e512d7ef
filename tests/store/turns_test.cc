// More jobs than the server can run at once.

#include <atomic>
#include <future>

#include "tests/cluster/jobs.h"
#include "tests/store/durable_server.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/status_matchers.h"

namespace talweg {
namespace {

using testing::AllOf;
using testing::HasSubstr;

TEST(Turns, ALongJobMakesWayForAShortOneAndGoesOn) {
  const ScratchFolder state;
  DurableServer server(state.path(), {.most_running = 1});
  const std::string rows = NoisyRows(100);
  const std::string endless = server.Submit(EndlessJob(), rows);
  const std::string quick = server.Submit(SgdJob(10), rows);
  EXPECT_EQ(server.Await(quick).state(), v1::JobStatus::SUCCEEDED);
  server.AwaitLog("job " + endless + " resumes from its checkpoint");
}

TEST(Turns, AWaitingJobSaysSoAndCanBeCancelled) {
  const ScratchFolder state;
  DurableServer server(state.path(), {.most_running = 0});
  const std::string job = server.Submit(SgdJob(10), NoisyRows(100));
  EXPECT_THAT(Must(server->Status(job)).message(), HasSubstr("waiting for its turn"));
  EXPECT_EQ(Must(server->Cancel(job)).state(), v1::JobStatus::CANCELLED);
}

TEST(Turns, ManyJobsAllEnd) {
  const ScratchFolder state;
  DurableServer server(state.path(), {.most_running = 3}, /*with_worker=*/false);
  const std::string rows = NoisyRows(100);
  std::vector<std::string> jobs(40);
  for (std::string& job : jobs) job = server.Submit(SgdJob(10), rows);
  server.AddWorker();
  const v1::Model expected = TrainEmbedded(SgdJob(10), rows);
  for (const std::string& job : jobs) EXPECT_TRUE(SameBits(server.Model(job), expected));
  EXPECT_THAT(server->LiveJobs(), testing::IsEmpty());
}

TEST(Turns, TheServerIsIdleOnceItsLastJobHasLeft) {
  const ScratchFolder state;
  std::promise<void> idle;
  DurableServer server(state.path(), {.on_idle = [&] { idle.set_value(); }});
  const std::string job = server.Submit(SgdJob(10), NoisyRows(100));
  ASSERT_EQ(idle.get_future().wait_for(std::chrono::minutes(1)), std::future_status::ready);
  EXPECT_EQ(Must(server->Status(job)).state(), v1::JobStatus::SUCCEEDED);
}

TEST(ServerMemory, AJobThatCanNeverFitIsRefusedWithTheNumbers) {
  const ScratchFolder state;
  DurableServer server(state.path(), {.memory = 1'000'000});
  const v1::JobStatus status = server.Await(server.Submit({}, WideRows(10, 50'000)));
  EXPECT_TRUE(status.bad_input());
  EXPECT_THAT(status.message(), AllOf(HasSubstr("50000 features"), HasSubstr("400 kB a copy"),
                                      HasSubstr("the server has 1 MB")));
  EXPECT_EQ(server.Await(server.Submit({}, NoisyRows(100))).state(), v1::JobStatus::SUCCEEDED);
}

TEST(ServerMemory, TooManyFoldsAreRefusedWithANumberThatFits) {
  const ScratchFolder state;
  DurableServer server(state.path(), {.memory = 2'000'000});
  const std::string rows = WideRows(100, 10'000);
  v1::JobSpec spec = SgdJob(10);
  spec.mutable_selection()->set_folds(10);
  EXPECT_THAT(server.Await(server.Submit(spec, rows)).message(), HasSubstr("--folds 4 or fewer"));
  spec.mutable_selection()->set_folds(4);
  EXPECT_EQ(server.Await(server.Submit(spec, rows)).state(), v1::JobStatus::SUCCEEDED);
}

TEST(ServerMemory, TheRowsOfAValidationFileCount) {
  const ScratchFolder state;
  DurableServer server(state.path(), {.memory = 100'000});
  const auto validate_on = [&](int rows) {
    v1::JobSpec spec = SgdJob(10);
    v1::DataFile& held_out = *spec.add_files();
    held_out.set_role(v1::DataFile::VALIDATION);
    held_out.set_content(NoisyRows(rows));
    return server.Await(server.Submit(spec, NoisyRows(100)));
  };
  EXPECT_THAT(validate_on(5000).message(), HasSubstr("the rows of --validate take"));
  EXPECT_EQ(validate_on(50).state(), v1::JobStatus::SUCCEEDED);
}

TEST(ServerMemory, TheSlopesOfTheRowsCountWhereTheyTravel) {
  const ScratchFolder state;
  DurableServer server(state.path(), {.memory = 100'000});
  const std::string rows = NoisyRows(5000);
  v1::JobSpec hinge;
  hinge.mutable_problem()->mutable_loss()->set_kind(v1::Loss::HINGE);
  EXPECT_THAT(server.Await(server.Submit(hinge, rows)).message(), HasSubstr("too large"));
  EXPECT_EQ(server.Await(server.Submit({}, rows)).state(), v1::JobStatus::SUCCEEDED);

  // With very many rows for each feature, only a linear programme may need them.
  const std::string many = NoisyRows(40'000);
  EXPECT_EQ(server.Await(server.Submit(hinge, many)).state(), v1::JobStatus::SUCCEEDED);
  hinge.mutable_problem()->set_l1(1e-3);
  EXPECT_THAT(server.Await(server.Submit(hinge, many)).message(), HasSubstr("too large"));
}

// Starts an endless job and then one that has to wait for its memory. Returns their ids.
std::pair<std::string, std::string> ContendForMemory(DurableServer& server,
                                                     std::promise<void>& running) {
  const std::string rows = WideRows(100, 10'000);
  const std::string first = server.Submit(EndlessJob(), rows);
  running.get_future().wait();
  const std::string second = server.Submit(SgdJob(10), rows);
  server.AwaitLog("job " + second + " is waiting for other jobs to free");
  return {first, second};
}

TEST(ServerMemory, AJobThatFitsLaterWaitsAndHoldsUpNoSmallerOne) {
  const ScratchFolder state;
  std::promise<void> running;
  std::once_flag once;
  JobOptions options{.memory = 1'500'000};
  options.checkpoint_is_due = [&](FloatSeconds, FloatSeconds) {
    std::call_once(once, [&] { running.set_value(); });
    return false;
  };
  DurableServer server(state.path(), options);
  const auto [first, second] = ContendForMemory(server, running);
  EXPECT_EQ(server.Await(server.Submit({}, NoisyRows(100))).state(), v1::JobStatus::SUCCEEDED);
  // The endless job makes way, so this one is not stuck behind it either.
  EXPECT_EQ(server.Await(second).state(), v1::JobStatus::SUCCEEDED);
  server.AwaitLog("job " + first + " resumes");
}

TEST(ServerMemory, AJobThatHasNoWorkerGivesUpItsShare) {
  const ScratchFolder state;
  std::promise<void> running;
  std::atomic<bool> asked = false;
  JobOptions options{.memory = 1'500'000};
  options.checkpoint_is_due = [&](FloatSeconds, FloatSeconds) {
    if (asked.exchange(true)) return false;
    running.set_value();
    return true;
  };
  DurableServer server(state.path(), options);
  const auto [first, second] = ContendForMemory(server, running);
  server.RemoveWorker();
  server.AwaitLog("job " + first + " resumes");  // So its turn has ended.
  server.AddWorker();
  EXPECT_EQ(server.Await(second).state(), v1::JobStatus::SUCCEEDED);
}

}  // namespace
}  // namespace talweg
