// Jobs across restarts of the server.

#include <SQLiteCpp/Database.h>
#include <malloc.h>

#include <future>

#include "common/model/model_file.h"
#include "server/store/folders.h"
#include "tests/cluster/jobs.h"
#include "tests/store/durable_server.h"
#include "tests/store/file_size_limit.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/status_matchers.h"

namespace talweg {
namespace {

namespace fs = std::filesystem;
using Request = v1::GetModelRequest;
using testing::_;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class DurableJobs : public testing::Test {
 protected:
  // Leaves the state directory as a crash does, after checkpoints at the steps 100 and 200.
  std::string CrashHalfway(const v1::JobSpec& spec) const {
    const ScratchFolder running;
    std::promise<void> copied;
    JobOptions options;
    options.checkpoint_is_due = [&, steps = -1](FloatSeconds, FloatSeconds) mutable {
      if (++steps == 250) {
        fs::copy(running.path(), state.path(), fs::copy_options::recursive);
        copied.set_value();
      }
      return steps == 101 || steps == 201;
    };
    DurableServer server(running.path(), options);
    std::string job = server.Submit(spec, rows);
    copied.get_future().wait();
    return job;
  }

  // As `talweg model` would write it.
  std::string FileOf(const v1::Model& model) const {
    EXPECT_THAT(WriteModel(output.Path("model"), model), IsOk());
    return output.Read("model");
  }

  const ScratchFolder state;
  const ScratchFolder output;
  const std::string rows = NoisyRows(300);
};

TEST_F(DurableJobs, AdamResumesToTheSameFile) {
  v1::JobSpec spec = SgdJob(500);
  spec.mutable_method()->set_kind(v1::Method::ADAM);
  const std::string job = CrashHalfway(spec);
  DurableServer server(state.path());
  const v1::Model model = server.Model(job);
  EXPECT_EQ(model.status().recovery().resumes(), 1);
  EXPECT_EQ(model.status().recovery().resumed_steps(), 200);
  EXPECT_TRUE(FileOf(model) == FileOf(TrainEmbedded(spec, rows)));
  EXPECT_EQ(Must(server->History(job)).points().rbegin()->steps(), 500);
}

TEST_F(DurableJobs, APathOfPenaltiesResumesWithItsValidationFile) {
  v1::JobSpec spec = SgdJob(150);
  for (const double l2 : {0.1, 0.01}) spec.mutable_selection()->mutable_l2()->add_values(l2);
  v1::DataFile& held_out = *spec.add_files();
  held_out.set_role(v1::DataFile::VALIDATION);
  held_out.set_content(NoisyRows(50));
  const std::string job = CrashHalfway(spec);
  DurableServer server(state.path());
  const v1::Model model = server.Model(job);
  EXPECT_GT(model.status().recovery().resumed_steps(), 150);
  EXPECT_THAT(model.status().validation().path(), SizeIs(2));
  EXPECT_TRUE(FileOf(model) == FileOf(server.Model(server.Submit(spec, rows))));
}

// Its jobs were stored by the first version of each format. Never write it anew: add another.
TEST_F(DurableJobs, AStateDirectoryOfVersion1Opens) {
  fs::copy(TALWEG_STORE_TESTS "/version-1", state.path(), fs::copy_options::recursive);
  DurableServer server(state.path());
  const std::vector jobs = Must(server->Jobs());
  ASSERT_THAT(jobs, SizeIs(3));

  // The rows are y = 1 + 2 a - 3 b, exactly.
  const auto is_the_plane =
      testing::ElementsAre(testing::DoubleNear(2, 1e-3), testing::DoubleNear(-3, 1e-3));
  const v1::Model stored = server.Model(jobs[0].job());
  EXPECT_EQ(jobs[0].state(), v1::JobStatus::SUCCEEDED);
  EXPECT_EQ(jobs[0].name(), "plane");
  EXPECT_THAT(stored.weights(), is_the_plane);
  EXPECT_THAT(stored.intercept(), testing::ElementsAre(testing::DoubleNear(1, 1e-3)));
  EXPECT_THAT(Must(server->History(jobs[0].job())).points(), testing::Not(IsEmpty()));

  EXPECT_EQ(jobs[1].state(), v1::JobStatus::FAILED);
  EXPECT_THAT(jobs[1].message(), HasSubstr("bad.svm"));

  const v1::Model resumed = server.Model(jobs[2].job());
  EXPECT_EQ(resumed.status().steps(), 20'000);
  EXPECT_THAT(resumed.weights(), is_the_plane);
}

TEST_F(DurableJobs, FallBackPastDamagedCheckpoints) {
  const std::string undisturbed = FileOf(TrainEmbedded(SgdJob(500), rows));
  for (const int damaged : {1, 2}) {
    for (const fs::path& entry : EntriesOf(state.path())) fs::remove_all(entry);
    const std::string job = CrashHalfway(SgdJob(500));
    fs::resize_file(state.Path("jobs/" + job + "/checkpoint-2"), 100);
    if (damaged == 2) state.Write("jobs/" + job + "/checkpoint-1", "");
    DurableServer server(state.path());
    server.AwaitLog("checkpoint-2 is damaged");
    const v1::Model model = server.Model(job);
    EXPECT_EQ(model.status().recovery().resumed_steps(), damaged == 1 ? 100 : 0);
    EXPECT_TRUE(FileOf(model) == undisturbed);
  }
}

TEST_F(DurableJobs, WaitOutACheckpointThatCannotBeRead) {
  const std::string job = CrashHalfway(SgdJob(500));
  const fs::path newest = state.Path("jobs/" + job + "/checkpoint-2");
  const fs::path aside = state.Path("aside");
  // Unlike a lack of permission, a folder in its place stops even root.
  fs::rename(newest, aside);
  fs::create_directory(newest);
  DurableServer(state.path()).AwaitLog("is waiting to read its checkpoint");
  ASSERT_TRUE(fs::remove(newest));
  fs::rename(aside, newest);
  EXPECT_EQ(DurableServer(state.path()).Model(job).status().recovery().resumed_steps(), 200);
}

TEST_F(DurableJobs, WaitOutAServerWithTooLittleMemory) {
  const std::string job = CrashHalfway(SgdJob(500));
  DurableServer(state.path(), {.memory = 1}).AwaitLog("is waiting for a server with");
  const v1::Model model = DurableServer(state.path()).Model(job);
  EXPECT_EQ(model.status().recovery().resumed_steps(), 200);
  EXPECT_TRUE(FileOf(model) == FileOf(TrainEmbedded(SgdJob(500), rows)));
}

TEST_F(DurableJobs, OneThatCannotResumeShowsAsFailed) {
  const std::string job = CrashHalfway(SgdJob(500));
  SQLite::Database(state.Path("jobs.sqlite"), SQLite::OPEN_READWRITE)
      .exec("UPDATE jobs SET record = x'FF'");
  DurableServer server(state.path());
  for (const v1::JobStatus& status : {Must(server->Status(job)), Must(server->Jobs()).at(0)}) {
    EXPECT_EQ(status.state(), v1::JobStatus::FAILED);
    EXPECT_THAT(status.message(), HasSubstr("cannot resume"));
  }
  EXPECT_THAT(server->Delete(job), IsOk());
}

TEST_F(DurableJobs, AnEndedJobIsTheSameAfterARestart) {
  std::vector<std::string> jobs;
  std::vector<std::string> before;
  const auto everything = [&](DurableServer& server) {
    std::vector<std::string> texts;
    texts.reserve(jobs.size());
    for (const std::string& job : jobs) texts.push_back(server.Await(job).DebugString());
    for (const v1::JobStatus& status : Must(server->Jobs())) texts.push_back(status.DebugString());
    for (const auto iterate : {Request::RESULT, Request::AVERAGE, Request::LAST}) {
      for (const int i : {0, 1}) texts.push_back(server.Model(jobs[i], iterate).DebugString());
    }
    texts.push_back(Must(server->History(jobs[0])).DebugString());
    return texts;
  };
  {
    DurableServer server(state.path());
    jobs = {server.Submit(SgdJob(50), rows), server.Submit({}, rows), server.Submit({}, "1 oops\n"),
            server.Submit(EndlessJob(), rows)};
    ASSERT_THAT(server->Cancel(jobs[3]), IsOk());
    before = everything(server);
  }
  DurableServer server(state.path(), {}, /*with_worker=*/false);
  EXPECT_EQ(everything(server), before);
  EXPECT_FALSE(
      SameBits(server.Model(jobs[0], Request::AVERAGE), server.Model(jobs[0], Request::LAST)));
  EXPECT_EQ(Must(server->CountJobs()), (JobStore::Counts{{v1::JobStatus::SUCCEEDED, 2},
                                                         {v1::JobStatus::FAILED, 1},
                                                         {v1::JobStatus::CANCELLED, 1}}));
  Request request;
  request.set_job(jobs[2]);
  EXPECT_THAT(server->Model(request),
              IsError(absl::StatusCode::kFailedPrecondition, HasSubstr("its state is failed")));

  request.set_job(jobs[1]);
  fs::resize_file(state.Path("jobs/" + jobs[1] + "/result.model"), 100);
  EXPECT_THAT(server->Model(request),
              IsError(absl::StatusCode::kDataLoss, HasSubstr("result.model")));
  for (const std::string& job : jobs) EXPECT_THAT(server->Delete(job), IsOk());
  EXPECT_THAT(EntriesOf(state.Path("jobs")), IsEmpty());
  EXPECT_THAT(EntriesOf(state.Path("uploads")), IsEmpty());
  EXPECT_THAT(server->Status(jobs[0]), IsError(absl::StatusCode::kNotFound, _));
}

TEST_F(DurableJobs, QueuedOnesDoNotHoldTheirInitialModels) {
  v1::JobSpec spec = SgdJob(10);
  v1::DataFile& initial = *spec.add_files();
  initial.set_role(v1::DataFile::INITIAL_MODEL);
  initial.set_content(FileOf(TrainEmbedded(SgdJob(1), WideRows(10, 50'000))));
  const auto allocated = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  DurableServer server(state.path(), {.most_running = 0});
  const size_t before = allocated();
  for (int i = 0; i < 20; ++i) server.Submit(spec, rows);
  EXPECT_LT(allocated(), before + 5'000'000);  // Each model takes 800 kB.

  initial.set_content("not a model");
  spec.add_files()->set_content(rows);
  EXPECT_THAT(server->Submit(spec), IsError(absl::StatusCode::kInvalidArgument, _));
}

TEST_F(DurableJobs, ARepeatedSubmissionMakesOneJob) {
  v1::JobSpec spec = SgdJob(10);
  spec.set_request_id("once");
  std::string job;
  {
    DurableServer server(state.path(), {}, /*with_worker=*/false);
    std::vector<std::future<std::string>> copies;
    copies.reserve(4);
    for (int i = 0; i < 4; ++i) {
      copies.push_back(std::async(std::launch::async, [&] { return server.Submit(spec, rows); }));
    }
    job = server.Submit(spec, rows);
    for (auto& copy : copies) EXPECT_EQ(copy.get(), job);
  }
  DurableServer server(state.path());
  EXPECT_EQ(server.Submit(spec, rows), job);
  EXPECT_THAT(Must(server->Jobs()), SizeIs(1));
  EXPECT_EQ(server.Await(job).state(), v1::JobStatus::SUCCEEDED);
}

TEST_F(DurableJobs, SuspendingKeepsEveryStep) {
  std::promise<void> started;
  JobOptions options;
  options.checkpoint_is_due = [&, steps = 0](FloatSeconds, FloatSeconds) mutable {
    if (++steps == 100) started.set_value();
    return false;
  };
  v1::JobStatus suspended;
  {
    DurableServer server(state.path(), options);
    const std::string job = server.Submit(EndlessJob(), rows);
    started.get_future().wait();
    server->Suspend(std::chrono::minutes(1));
    suspended = Must(server->Status(job));
  }
  EXPECT_GE(suspended.steps(), 90);
  DurableServer server(state.path());
  server.AwaitLog("resumes from its checkpoint at step " + std::to_string(suspended.steps()) +
                  "\n");
}

TEST_F(DurableJobs, AFullDiskNeitherFailsAJobNorWithholdsItsModel) {
  JobOptions options;
  options.checkpoint_is_due = [](FloatSeconds, FloatSeconds) { return true; };
  const v1::Model undisturbed = TrainEmbedded(SgdJob(20), rows);
  std::string job;
  {
    DurableServer server(state.path(), options, /*with_worker=*/false);
    job = server.Submit(SgdJob(20), rows);
    std::optional<FileSizeLimit> full(100);
    v1::JobSpec refused;
    refused.add_files()->set_content(NoisyRows(10));
    EXPECT_THAT(server->Submit(refused),
                IsError(absl::StatusCode::kInternal, HasSubstr("cannot write")));
    server.AddWorker();
    server.AwaitLog("has no new checkpoint");
    EXPECT_THAT(server.Await(job).notices(), Contains(HasSubstr("not on disk yet")));
    EXPECT_TRUE(SameBits(server.Model(job), undisturbed));
    full.reset();
    server.AwaitLog("is stored now");
  }
  DurableServer server(state.path(), {}, /*with_worker=*/false);
  EXPECT_TRUE(SameBits(server.Model(job), undisturbed));
  EXPECT_THAT(Must(server->Jobs()), SizeIs(1));
}

}  // namespace
}  // namespace talweg
