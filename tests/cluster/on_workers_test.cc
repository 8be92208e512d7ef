// Jobs on files that only the workers have, with the real programs.

#include <fmt/core.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "common/job/state.h"
#include "tests/cluster/jobs.h"
#include "tests/cluster/programs.h"

namespace talweg {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

class OnWorkers : public Programs {
 protected:
  // Its name is that of its data root. Returns once it has joined.
  std::unique_ptr<Process> Join(const std::string& root, const std::string& name = "") const {
    fs::create_directories(home.Path(root));
    auto worker = StartWorker({"--data-root", home.Path(root), "--name", root + name});
    worker->AwaitErrorLine("joined the server");
    return worker;
  }

  std::string Start(v1::JobSpec spec, const Words& paths) const {
    for (const std::string& path : paths) spec.add_files()->set_worker_path(path);
    return Must(cluster->Submit(spec, {}, [](uint64_t, uint64_t) {})).job();
  }

  v1::Model Train(const v1::JobSpec& spec, const Words& paths) const {
    return AwaitModel(*cluster, Start(spec, paths));
  }

  v1::JobStatus AwaitMessage(const std::string& job, const std::string& text) const {
    v1::JobStatus status = Must(cluster->Watch(job, [&](const v1::JobStatus& now) {
      return now.message().find(text) == std::string::npos;
    }));
    EXPECT_THAT(status.message(), HasSubstr(text));
    return status;
  }

  std::string AwaitFailure(const std::string& job) const {
    const v1::JobStatus status = AwaitSteps(*cluster, job, UINT64_MAX);
    EXPECT_EQ(status.state(), v1::JobStatus::FAILED);
    return status.message();
  }

  ProcessResult RunTrain(Words words) const {
    words.insert(words.begin(), {"train", "-o", home.Path("model")});
    return StartClient(words)->Wait();
  }

  // The first half of the rows goes to `first`, and the rest to `second`.
  void WriteHalves(const std::string& first, const std::string& second) const {
    const size_t half = rows.find('\n', rows.size() / 2) + 1;
    home.Write(first, rows.substr(0, half));
    home.Write(second, rows.substr(half));
  }

  static v1::JobSpec ExactJob() {
    v1::JobSpec spec;
    spec.mutable_method()->set_tolerance(1e-10);
    return spec;
  }

  const std::string rows = NoisyRows(4000);
  std::unique_ptr<Process> server = StartServer();
  const std::unique_ptr<Cluster> cluster = Connect();
};

TEST_F(OnWorkers, OneFileGivesTheModelOfAnUploadHoweverItIsNamed) {
  home.Write("a/rows.svm", rows);
  home.Write("b/rows.svm", rows);
  home.Write("b/rows.svm.gz", RunProcess({"gzip"}, {.input = rows}).out);
  fs::create_symlink("rows.svm", home.Path("a/soft.svm"));
  fs::create_hard_link(home.Path("a/rows.svm"), home.Path("a/hard.svm"));
  const auto a = Join("a");
  const auto b = Join("b");
  for (const v1::JobSpec& spec : {SgdJob(100), ExactJob()}) {
    const v1::Model expected = TrainEmbedded(spec, rows);
    EXPECT_TRUE(SameBits(Train(spec, {"rows.svm", ".//rows.svm", "soft.svm", "*d.svm"}), expected));
    EXPECT_TRUE(SameBits(Train(spec, {"rows.svm.gz"}), expected));
  }
  EXPECT_EQ(Train(ExactJob(), {"rows.svm.gz"}).status().parsed_bytes(), 0);
}

TEST_F(OnWorkers, TheModelDoesNotDependOnWhoHasWhichFile) {
  WriteHalves("a/data/1.svm", "b/data/2.svm");
  home.Write("a/data/empty.svm", "");
  WriteHalves("all/data/1.svm", "all/data/2.svm");
  home.Write("all/data/empty.svm", "");
  auto a = Join("a");
  auto b = Join("b");
  const v1::Model spread = Train(SgdJob(100), {"data"});
  EXPECT_EQ(spread.status().rows(), 4000);
  EXPECT_THAT(spread.status().notices(), Contains("found 3 files on 2 workers"));
  EXPECT_NEAR(Train(ExactJob(), {"data/*.svm"}).status().objective(),
              TrainEmbedded(ExactJob(), rows).status().objective(), 1e-9);

  v1::JobSpec one_shard = ExactJob();
  one_shard.set_shards(1);
  const std::string job = Start(one_shard, {"data"});
  AwaitMessage(job, "a worker that has all 3 files");
  const auto all = Join("all");
  EXPECT_EQ(AwaitModel(*cluster, job).status().rows(), 4000);
  a.reset();
  b.reset();
  EXPECT_TRUE(SameBits(Train(SgdJob(100), {"data"}), spread));
}

TEST_F(OnWorkers, NoRowsTravel) {
  std::string many;
  for (int i = 0; i < 50; ++i) many += rows;
  home.Write("a/rows.svm", many);
  const auto a = Join("a");
  const v1::JobStatus status = Train(SgdJob(3), {"rows.svm"}).status();
  EXPECT_EQ(status.rows(), 200'000);
  EXPECT_LT(status.bytes(), many.size() / 100);
}

TEST_F(OnWorkers, TablesWithOtherHeadersGetOneLayout) {
  std::string first = "y,colour,size\n";
  std::string second = "Sales\nsize;y;colour\n";
  for (int i = 0; i < 300; ++i) {
    first += fmt::format("{},{},{}.5\n", i % 3 + i % 7, i % 3 == 0 ? "red" : "blue", i % 7);
    second += fmt::format("{},25;{};\"{}\"\n", i % 5, i % 2 + i % 5, i % 2 ? "sea\ngreen" : "red");
  }
  const Words local = {home.Write("b/t/0.csv", ""), home.Write("a/t/1.csv", first),
                       home.Write("b/t/2.csv", second)};
  const auto a = Join("a");
  const auto b = Join("b");
  v1::JobSpec spec = ExactJob();
  spec.mutable_data()->set_label_column("y");
  spec.mutable_problem()->mutable_loss()->set_kind(v1::Loss::SQUARED);
  const v1::Model model = Train(spec, {"t"});
  const v1::Model uploaded = AwaitModel(
      *cluster, Must(cluster->Submit(spec, Must(OpenInputs(local)), [](auto, auto) {})).job());
  EXPECT_EQ(model.status().rows(), 600);
  EXPECT_EQ(model.status().features(), 4);
  EXPECT_THAT(model.feature_keys(), testing::ElementsAreArray(uploaded.feature_keys()));
  EXPECT_NEAR(model.status().objective(), uploaded.status().objective(), 1e-9);

  home.Write("b/t/3.csv", "y,colour,size,extra\n1,red,2,3\n");
  EXPECT_THAT(AwaitFailure(Start(spec, {"t"})), HasSubstr("t/3.csv has a column 'extra'"));
}

TEST_F(OnWorkers, BadRowsAreNamedByFileAndLine) {
  home.Write("a/1.svm", rows);
  home.Write("b/2.svm", rows + "1 3:oops\n");
  const auto a = Join("a");
  const auto b = Join("b");
  const ProcessResult refused = RunTrain({"--on-workers", "1.svm", "2.svm"});
  EXPECT_EQ(refused.exit_code, 2);
  EXPECT_THAT(refused.err, HasSubstr("2.svm, line 4001"));
  const ProcessResult skipped = RunTrain({"--on-workers", "*.svm", "--max-bad-rows", "1"});
  EXPECT_EQ(skipped.exit_code, 0);
  EXPECT_THAT(skipped.err, HasSubstr("skipped 1 bad row; the first is in 2.svm, line 4001"));
}

TEST_F(OnWorkers, StartsFromALocalModelAndValidatesOnAFraction) {
  WriteHalves("a/1.svm", "b/2.svm");
  const auto a = Join("a");
  const auto b = Join("b");
  ASSERT_EQ(RunTrain({"--on-workers", "1.svm"}).exit_code, 0);
  fs::rename(home.Path("model"), home.Path("start"));
  const ProcessResult result = RunTrain(
      {"--on-workers", "1.svm", "2.svm", "--init", home.Path("start"), "--validate", "0.2"});
  EXPECT_EQ(result.exit_code, 0) << result;
}

TEST_F(OnWorkers, SurvivesTheLossOfAWorkerAndOfTheServer) {
  WriteHalves("a/1.svm", "a/2.svm");
  auto first = Join("a", "1");
  const auto second = Join("a", "2");
  const v1::JobSpec spec = SgdJob(8000);
  const std::string job = Start(spec, {"."});
  AwaitSteps(*cluster, job, 1);
  first.reset();
  ASSERT_FALSE(HasEnded(AwaitSteps(*cluster, job, Must(cluster->Status(job)).steps() + 10)));
  server.reset();
  home.Write("a/3.svm", rows);  // The folder is not looked at again.
  server = StartServer();
  const v1::Model model = AwaitModel(*cluster, job);
  EXPECT_TRUE(SameBits(model, Train(spec, {"1.svm", "2.svm"})));
}

TEST_F(OnWorkers, AFrozenWorkerHoldsUpNoJobForLong) {
  home.Write("a/rows.svm", rows);
  const auto frozen = Join("a", "1");
  const auto other = Join("a", "2");
  frozen->Signal(SIGSTOP);
  EXPECT_EQ(Train(SgdJob(10), {"rows.svm"}).status().rows(), 4000);
}

TEST_F(OnWorkers, WaitsForAWorkerThatHasTheFile) {
  home.Write("b/rows.svm", rows);
  const std::string job = Start(SgdJob(10), {"rows.svm"});
  const std::string hopeless = Start(SgdJob(10), {"none.svm"});
  AwaitMessage(job, "waiting for a worker that has rows.svm");
  const auto a = Join("a");
  server->Signal(SIGTERM);
  EXPECT_EQ(server->Wait().exit_code, 0);
  server = StartServer();
  AwaitMessage(job, "waiting for a worker that has rows.svm");
  const auto b = Join("b");
  EXPECT_TRUE(SameBits(AwaitModel(*cluster, job), TrainEmbedded(SgdJob(10), rows)));
  EXPECT_EQ(Must(cluster->Cancel(hopeless)).state(), v1::JobStatus::CANCELLED);
}

TEST_F(OnWorkers, AFolderIsGatheredFromWorkersThatJoinOneAfterAnother) {
  WriteHalves("a/data/1.svm", "b/data/2.svm");
  const std::string job = Start(SgdJob(10), {"data"});
  const auto a = Join("a");
  const auto b = Join("b");
  EXPECT_EQ(AwaitModel(*cluster, job).status().rows(), 4000);
}

TEST_F(OnWorkers, CopiesThatDifferFailTheJobAlsoIfOneComesLate) {
  home.Write("a/rows.svm", rows);
  home.Write("b/rows.svm", "0" + rows);
  const auto a = Join("a");
  const std::string running = Start(EndlessJob(), {"rows.svm"});
  AwaitSteps(*cluster, running, 1);
  const auto b = Join("b");
  const auto names_all = AllOf(HasSubstr("rows.svm"), HasSubstr("('a')"), HasSubstr("('b')"));
  EXPECT_THAT(AwaitFailure(running), names_all);
  EXPECT_THAT(AwaitFailure(Start(SgdJob(1), {"rows.svm"})), names_all);
}

TEST_F(OnWorkers, AFileThatChangesFailsItsJobAtAReloadAndIsReadAnewByTheNext) {
  home.Write("a/rows.svm", rows);
  auto first = Join("a", "1");
  const auto second = Join("a", "2");
  const std::string job = Start(EndlessJob(), {"rows.svm"});
  AwaitSteps(*cluster, job, 1);
  std::string other = rows;
  other[0] ^= 1;
  const fs::file_time_type time = fs::last_write_time(home.Path("a/rows.svm"));
  fs::last_write_time(home.Write("a/rows.svm", other), time);
  first.reset();
  EXPECT_THAT(AwaitFailure(job), HasSubstr("rows.svm has changed"));
  EXPECT_TRUE(SameBits(Train(ExactJob(), {"rows.svm"}), TrainEmbedded(ExactJob(), other)));
}

TEST_F(OnWorkers, ARestartedServerRefusesNoPathBeforeItsWorkersAreBack) {
  home.Write("a/rows.svm", rows);
  Submit(*cluster, SgdJob(1), rows);  // A server that has had no job expects no worker.
  server.reset();
  server = StartServer();
  const auto plain = StartWorker();
  plain->AwaitErrorLine("joined the server");
  const auto train = StartClient({"train", "rows.svm", "--on-workers", "-o", home.Path("model")});
  // Nothing shows that the submission has arrived. The server waits for two seconds.
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  const auto a = Join("a");
  const ProcessResult result = train->Wait();
  EXPECT_EQ(result.exit_code, 0) << result;
}

TEST_F(OnWorkers, RefusesWhatNoWorkerMayRead) {
  const auto refusal = [&](Words words) {
    words.emplace_back("--on-workers");
    const ProcessResult result = RunTrain(words);
    EXPECT_EQ(result.exit_code, 2) << result;
    return result.err;
  };
  const auto plain = StartWorker();
  plain->AwaitErrorLine("joined the server");
  EXPECT_THAT(refusal({"rows.svm"}), HasSubstr("none was started with --data-root"));

  const std::string outside = home.Write("outside.svm", rows);
  home.Write("a/rows.svm", rows);
  fs::create_symlink(outside, home.Path("a/link"));
  fs::copy(home.Path("talweg/worker.credentials"), home.Path("a/secret"));
  ASSERT_EQ(mkfifo(home.Path("a/pipe").c_str(), 0600), 0);
  const auto a = Join("a");
  EXPECT_THAT(refusal({"rows.svm", "none.svm"}), HasSubstr("no worker has data at none.svm"));
  EXPECT_THAT(refusal({outside}), HasSubstr("is absolute"));
  EXPECT_THAT(refusal({"../outside.svm"}), HasSubstr("has a '..'"));
  EXPECT_THAT(refusal({"link"}), HasSubstr("leads out of --data-root"));
  EXPECT_THAT(refusal({"pipe"}), HasSubstr("neither a regular file"));
  EXPECT_THAT(refusal({"-"}), HasSubstr("standard input"));
  EXPECT_THAT(refusal({"rows.svm", "--validate", outside}), HasSubstr("--validate FRACTION"));
  EXPECT_TRUE(Must(cluster->Jobs()).empty());
  EXPECT_THAT(refusal({"secret", "--format", "csv"}),
              AllOf(HasSubstr("holds credentials"), Not(HasSubstr("token"))));
  options.environment.erase("TALWEG_SERVER");
  EXPECT_THAT(refusal({"rows.svm"}), HasSubstr("--on-workers needs --server"));
}

}  // namespace
}  // namespace talweg
