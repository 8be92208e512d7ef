// Workers' memory and caches, with real processes.

#include <fmt/core.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "common/base/random.h"
#include "tests/cluster/jobs.h"
#include "tests/cluster/programs.h"

namespace talweg {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;

// The most that a process has had in memory, mapped pages included.
uint64_t PeakBytes(const Process& process) {
  std::ifstream status(fmt::format("/proc/{}/status", process.id()));
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  uint64_t kibibytes = 0;
  EXPECT_TRUE(status >> kibibytes);
  return kibibytes << 10;
}

// A table of digits from 1 to 9, with a label that depends on the first of them.
void WriteDigits(const std::string& path, uint64_t rows, int columns) {
  std::ofstream file(path);
  file << "y";
  for (int column = 0; column < columns; ++column) file << ",x" << column;
  Random random(5);
  std::vector<std::string> lines(10'000);
  for (std::string& line : lines) {
    line = "\n0";
    for (int column = 0; column < columns; ++column)
      line += fmt::format(",{}", 1 + random.Below(9));
    if (line[3] - '0' > static_cast<int>(random.Below(10))) line[1] = '1';
  }
  for (uint64_t row = 0; row < rows; ++row) file << lines[random.Below(lines.size())];
  file << "\n";
}

class Caches : public Programs {
 protected:
  struct Run {
    std::string job;
    uint64_t parsed_bytes;
  };

  Run Train(v1::Loss::Kind loss) const {
    v1::JobSpec spec = SgdJob(20);
    spec.mutable_problem()->mutable_loss()->set_kind(loss);
    const auto client = Connect();
    const std::string job = Submit(*client, spec, rows);
    const v1::Model model = AwaitModel(*client, job);
    EXPECT_TRUE(SameBits(model, TrainEmbedded(spec, rows)));
    return {job, model.status().parsed_bytes()};
  }

  const std::string rows = NoisyRows(5000);
};

TEST_F(Caches, DataIsParsedOnceWhateverRestarts) {
  auto server = StartServer();
  auto worker = StartWorker();
  const Run first = Train(v1::Loss::LOGISTIC);
  EXPECT_EQ(first.parsed_bytes, rows.size());
  EXPECT_THAT(worker->AwaitErrorLine("loaded 4 of its 4 shards"), HasSubstr(first.job));
  EXPECT_THAT(worker->AwaitErrorLine(" ended"), HasSubstr(first.job));
  EXPECT_EQ(Train(v1::Loss::SQUARED).parsed_bytes, 0);

  server->Signal(SIGKILL);
  server->Wait();
  server = StartServer();
  EXPECT_EQ(Train(v1::Loss::HINGE).parsed_bytes, 0);

  worker->Signal(SIGTERM);
  EXPECT_EQ(worker->Wait().exit_code, 0);
  worker = StartWorker();
  EXPECT_EQ(Train(v1::Loss::POISSON).parsed_bytes, 0);
}

TEST_F(Caches, DeletingAJobFreesItsShards) {
  const auto server = StartServer();
  const auto worker = StartWorker();
  ASSERT_THAT(Connect()->Delete(Train(v1::Loss::LOGISTIC).job), IsOk());
  worker->AwaitErrorLine("removed 4 shards");
  EXPECT_TRUE(fs::is_empty(home.Path("talweg/cache")));
}

TEST_F(Caches, AWorkerThatCannotWriteStillWorks) {
  const auto server = StartServer();
  home.Write("talweg/cache", "not a folder");
  const auto worker = StartWorker();
  Train(v1::Loss::LOGISTIC);
  worker->AwaitErrorLine("parsed shards are not cached");
}

TEST_F(Caches, AWorkerRefusesSizesThatMakeNoSense) {
  for (const auto& [flag, size] :
       {std::pair("--memory", "much"), {"--memory", "512"}, {"--cache-size", "1 parsec"}}) {
    const ProcessResult result = StartWorker({flag, size})->Wait();
    EXPECT_EQ(result.exit_code, 2);
    EXPECT_THAT(result.err, HasSubstr(flag));
  }
}

TEST_F(Caches, AModelTooLargeForTheMemoryFailsItsJobAlone) {
  const auto server = StartServer();
  const auto worker = StartWorker({"--memory", "64MB"});
  const auto client = Connect();
  const v1::JobStatus status =
      AwaitSteps(*client, Submit(*client, SgdJob(1), WideRows(2000, 1'500'000)), UINT64_MAX);
  EXPECT_EQ(status.state(), v1::JobStatus::FAILED);
  EXPECT_THAT(status.message(), AllOf(HasSubstr("memory"), HasSubstr("64 MB")));
  Train(v1::Loss::LOGISTIC);
}

TEST_F(Caches, ThreeMillionFeaturesOfAHundredClassesAreRefusedWithTheSize) {
  std::string rows = WideRows(3000, 3'000'000);
  for (int label = 2; label < 100; ++label) rows += fmt::format("{} 1:1\n", label);
  v1::JobSpec spec;
  spec.mutable_problem()->mutable_loss()->set_kind(v1::Loss::LOGISTIC);
  const auto server = StartServer();
  const auto worker = StartWorker();
  const auto client = Connect();
  const v1::JobStatus status = AwaitSteps(*client, Submit(*client, spec, rows), UINT64_MAX);
  EXPECT_TRUE(status.bad_input());
  EXPECT_THAT(status.message(), AllOf(HasSubstr("3000000 features"), HasSubstr("2400 MB")));
}

TEST_F(Caches, TheFeaturesOfManyShardsTakeMemoryOnce) {
  // Each of the 16 shards has most of the features: 80 MB of dictionaries, if all were held at
  // once.
  const std::string once = WideRows(1500, 150'000);
  std::string rows;
  for (int i = 0; i < 30; ++i) rows += once;
  v1::JobSpec spec = SgdJob(20);
  spec.set_shards(16);
  const v1::Model expected = TrainEmbedded(spec, rows);
  const auto server = StartServer();
  const auto worker = StartWorker({"--memory", "64MB"});
  const auto client = Connect();
  for (const bool cached : {false, true}) {
    const v1::Model model = AwaitModel(*client, Submit(*client, spec, rows));
    EXPECT_TRUE(SameBits(model, expected));
    EXPECT_EQ(model.status().parsed_bytes() == 0, cached);
  }
}

TEST_F(Caches, JobsOnFourTimesTheMemoryStayUnderItAndGiveTheSameModels) {
  constexpr uint64_t kMemory = 64'000'000;
  constexpr int kColumns = 40;
  const std::string table = home.Path("digits.csv");
  // No layout takes less than a float for each cell.
  WriteDigits(table, 4 * kMemory / (kColumns * sizeof(float)), kColumns);
  const std::vector<Words> jobs = {
      {"--validate", "0.2"},
      {"--method", "sgd", "--steps", "200", "--step-size", "0.001"},
      {"--method", "adam", "--steps", "200", "--step-size", "0.01", "--local-steps", "20"}};
  const auto start = [&](size_t job, const std::string& name) {
    Words words = {"train", table, "--label", "y", "-o", home.Path(name + std::to_string(job))};
    words.insert(words.end(), jobs[job].begin(), jobs[job].end());
    return StartClient(words);
  };

  const auto server = StartServer();
  Process worker({TALWEG_WORKER_PROGRAM, "--threads", "4", "--memory", "64MB"}, options);
  std::vector<std::unique_ptr<Process>> clients;
  clients.reserve(jobs.size());
  for (size_t job = 0; job < jobs.size(); ++job) clients.push_back(start(job, "disk"));
  for (const auto& client : clients) {
    const ProcessResult result = client->Wait();
    ASSERT_EQ(result.exit_code, 0) << result;
  }
  RecordProperty("peak_bytes", std::to_string(PeakBytes(worker)));
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)  // Those take far more.
  EXPECT_LT(PeakBytes(worker), kMemory);
#endif

  options.environment.erase("TALWEG_SERVER");
  for (size_t job = 0; job < jobs.size(); ++job) {
    ASSERT_EQ(start(job, "memory")->Wait().exit_code, 0);
    EXPECT_TRUE(home.Read(fmt::format("disk{}", job)) == home.Read(fmt::format("memory{}", job)))
        << "job " << job;
  }
}

}  // namespace
}  // namespace talweg
