// A server that is killed or stopped, as a real process.

#include <chrono>
#include <csignal>
#include <filesystem>
#include <optional>
#include <utility>

#include "common/job/state.h"
#include "tests/cluster/jobs.h"
#include "tests/cluster/programs.h"

namespace talweg {
namespace {

using testing::HasSubstr;

class Restarts : public Programs {
 protected:
  const std::string rows = home.Write("rows.svm", NoisyRows(1000));
};

TEST_F(Restarts, TrainOutlivesItsServerAndWritesTheSameFile) {
  // It has to outlast a checkpoint. Few large steps do so at a pace that varies least with the
  // load.
  const Words train = {"train",   rows,   "--method", "adam", "--steps", "8000",
                       "--batch", "8192", "--shards", "4",    "-o"};
  const auto writing = [&](const std::string& name) {
    Words words = train;
    words.push_back(home.Path(name));
    return words;
  };
  auto server = StartServer();
  const auto first = StartWorker();
  const auto second = StartWorker();
  const auto client = StartClient(writing("disturbed"));
  client->AwaitErrorLine("submitted job");
  const auto observer = Connect();
  const std::string job = Must(observer->Jobs()).at(0).job();

  uint64_t steps = 0;
  for (const int signal : {SIGKILL, SIGTERM}) {
    const v1::JobStatus seen = Must(observer->Watch(job, [&](const v1::JobStatus& now) {
      return now.recovery().checkpoints() == 0 || now.steps() <= steps;
    }));
    ASSERT_FALSE(HasEnded(seen));
    steps = seen.steps();
    server->Signal(signal);
    EXPECT_EQ(server->Wait().exit_code, signal == SIGTERM ? 0 : 128 + SIGKILL);
    client->AwaitErrorLine("waiting for the server to return");
    server = StartServer();
  }
  const ProcessResult result = client->Wait();
  ASSERT_EQ(result.exit_code, 0) << result;
  const v1::Recovery recovery = AwaitSteps(*observer, job, 0).recovery();
  EXPECT_EQ(recovery.resumes(), 2);
  EXPECT_GE(recovery.resumed_steps(), steps);

  options.environment.erase("TALWEG_SERVER");
  ASSERT_EQ(StartClient(writing("undisturbed"))->Wait().exit_code, 0);
  EXPECT_TRUE(home.Read("disturbed") == home.Read("undisturbed"));
}

TEST_F(Restarts, AnAcceptedJobSurvivesAnImmediateKill) {
  auto server = StartServer();
  const ProcessResult submitted = StartClient({"submit", rows})->Wait();
  server->Signal(SIGKILL);
  server->Wait();
  std::filesystem::remove(rows);
  const std::string job = submitted.out.substr(0, submitted.out.find('\n'));
  server = StartServer();
  const auto waiting = StartClient({"wait", job});
  waiting->AwaitErrorLine("waiting for a worker");
  const auto worker = StartWorker();
  EXPECT_EQ(waiting->Wait().exit_code, 0);
}

TEST_F(Restarts, AClientWaitsThoughItsServerDiedBeforeTheFirstStatus) {
  auto server = StartServer();
  const auto client = Connect();
  const std::string job = Submit(*client, SgdJob(10), NoisyRows(100));
  server.reset();
  const auto worker = StartWorker();
  const absl::StatusOr end = client->Watch(job, [&](const v1::JobStatus& status) {
    if (server != nullptr) return true;
    EXPECT_THAT(status.message(), HasSubstr("waiting for the server to return"));
    server = StartServer();
    return true;
  });
  EXPECT_EQ(Must(end).state(), v1::JobStatus::SUCCEEDED);
}

TEST_F(Restarts, ASubmissionThatLosesItsServerMakesOneJob) {
  auto server = StartServer();
  const auto client = Connect();
  const NamedFile file{"rows.svm", MemoryFile(NoisyRows(100'000))};
  bool restarted = false;
  const auto restart_once = [&](uint64_t, uint64_t) {
    if (std::exchange(restarted, true)) return;
    server->Signal(SIGKILL);
    server->Wait();
    server = StartServer();
  };
  EXPECT_THAT(client->Submit({}, {&file, 1}, restart_once), IsOk());
  EXPECT_THAT(Must(client->Jobs()), testing::SizeIs(1));
}

TEST_F(Restarts, ASubmissionHasNewPatienceEachTimeItsServerWasBack) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::seconds kPatience(3);
  auto server = StartServer();
  bool is_new_attempt = true;
  const auto client = Must(ConnectToServer({.address = port.address(),
                                            .credentials = credentials(),
                                            .patience = kPatience,
                                            .while_waiting = [&] { is_new_attempt = true; }}));
  // Cuts off every upload, until one has been cut off well past the patience for the first.
  std::optional<Clock::time_point> first_loss;
  bool is_past = false;
  const auto restart = [&](uint64_t, uint64_t) {
    if (!std::exchange(is_new_attempt, false) || is_past) return;
    server.reset();
    server = StartServer();
    if (!first_loss) first_loss = Clock::now();
    is_past = Clock::now() - *first_loss > kPatience + std::chrono::seconds(1);
  };
  const NamedFile file{"rows.svm", MemoryFile(NoisyRows(100'000))};
  EXPECT_THAT(client->Submit({}, {&file, 1}, restart), IsOk());
  EXPECT_TRUE(is_past);
}

TEST_F(Restarts, TheSameBytesAreUploadedOnce) {
  auto server = StartServer();
  const NamedFile file{"rows.svm", MemoryFile(NoisyRows(100'000))};
  const auto parts_sent = [&] {
    int parts = 0;
    EXPECT_THAT(Connect()->Submit({}, {&file, 1}, [&](uint64_t, uint64_t) { ++parts; }), IsOk());
    return parts;
  };
  EXPECT_GT(parts_sent(), 10);
  server.reset();
  server = StartServer();
  EXPECT_EQ(parts_sent(), 1);  // The one report that all is there.
}

TEST_F(Restarts, AStalledWatcherHoldsUpNeitherJobsNorTheStop) {
  const auto server = StartServer();
  const auto worker = StartWorker();
  const auto client = Connect();
  const std::string endless = Submit(*client, EndlessJob(), NoisyRows(100));
  const auto watcher = StartClient({"watch", endless});
  watcher->AwaitOutputLine("running");
  watcher->Signal(SIGSTOP);
  EXPECT_EQ(AwaitModel(*client, Submit(*client, SgdJob(1000), NoisyRows(100))).status().steps(),
            1000);
  server->Signal(SIGTERM);
  EXPECT_EQ(server->Wait().exit_code, 0);
}

TEST_F(Restarts, AnOptionOfANewerClientIsRefused) {
  const auto server = StartServer();
  v1::JobSpec spec;
  v1::Method& method = *spec.mutable_method();
  ASSERT_TRUE(method.ParseFromString("\xF8\x07\x01"));  // Field 127.
  const NamedFile file{"rows.svm", MemoryFile(NoisyRows(10))};
  EXPECT_THAT(Connect()->Submit(spec, {&file, 1}, [](uint64_t, uint64_t) {}),
              IsError(absl::StatusCode::kFailedPrecondition, HasSubstr("upgrade the server")));
}

}  // namespace
}  // namespace talweg
