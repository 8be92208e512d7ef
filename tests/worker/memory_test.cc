// Rows on disk, and jobs that share a worker's memory and threads.

#include <gmock/gmock.h>

#include <future>
#include <latch>
#include <semaphore>

#include "common/base/random.h"
#include "common/base/size_flag.h"
#include "common/link/spans.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/status_matchers.h"
#include "tests/worker/worker_rig.h"
#include "worker/worker.h"

namespace talweg {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr int kExhausted = static_cast<int>(absl::StatusCode::kResourceExhausted);

// The answers to every kind of task.
std::vector<std::string> AllAnswers(const std::string& name, const std::string& text,
                                    WorkerResources* resources, int threads) {
  CountedFiles files;
  RigJob job(files, resources, threads);
  const internal::Report loaded = job.LoadAndBind(RigJob::LoadTask(files, name, text));
  std::vector answers = {AnswerOf(loaded)};
  const auto run = [&](const internal::Task& task) { answers.push_back(AnswerOf(job.Run(task))); };

  internal::Task task = job.SweepTask();
  task.mutable_sweep()->set_return_slopes(true);
  task.mutable_sweep()->mutable_curvature()->set_diagonal(true);
  task.mutable_sweep()->mutable_curvature()->add_shifts(0.5);
  task.mutable_sweep()->mutable_curvature()->set_rate(1);
  run(task);
  task.mutable_sweep()->set_stride(3);
  run(task);
  task.mutable_survey();
  run(task);
  run(job.LocalStepsTask());

  internal::Task narrow;
  Assign(narrow.mutable_columns(), std::vector{0, 2});
  narrow.mutable_survey();
  run(narrow);

  task.mutable_find_fields()->set_columns(3);
  task.mutable_find_fields()->set_entries(2000);
  run(task);

  Assign(task.mutable_batch()->mutable_point(), job.Point());
  task.mutable_batch()->set_factor(1);
  Dispatch batch = RigJob::OrderFor(task);
  Random random(4);
  for (internal::ShardInput& input : *batch.order.mutable_shards()) {
    const uint64_t rows = loaded.outputs(input.shard()).summary().rows();
    for (int i = 0; i < 300; ++i) input.add_rows(random.Below(rows));
    for (uint32_t row = 0; row < rows; ++row) input.add_rows(row);
  }
  answers.push_back(AnswerOf(job.Run(batch)));

  const internal::Task split = job.SplitTask();
  *task.mutable_count_split() = split.split();
  run(task);
  run(split);
  task.mutable_focus()->set_held_out(0);
  run(task);
  task.mutable_describe();
  run(task);
  run(job.SweepTask());
  run(narrow);
  EXPECT_NE(answers.back(), answers[5]) << "a copy has outlived the rows that it was made of";
  Assign(task.mutable_score()->mutable_point(), job.Point());
  task.mutable_score()->set_resolution(50);
  run(task);
  return answers;
}

TEST(RowsOnDisk, GiveTheSameAnswersAsRowsInMemory) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"sparse.svm", SparseRows(2000, 500, 5)},
      {"dense.svm", SparseRows(1000, 9, 9)},
      {"classes.svm", SparseRows(1000, 100, 4, /*classes=*/3)},
      {"table.csv", TableRows(2000)}};
  for (const auto& [name, text] : cases) {
    const std::vector expected = AllAnswers(name, text, nullptr, 1);
    for (const uint64_t row_memory : {0, 40'000}) {
      const ScratchFolder folder;
      WorkerResources temporary({.row_memory = row_memory});
      WorkerResources cached({.row_memory = row_memory, .cache_folder = folder.path()});
      // The last finds its shards in the cache.
      for (WorkerResources* resources : {&temporary, &cached, &cached}) {
        EXPECT_TRUE(AllAnswers(name, text, resources, 3) == expected) << name << " " << row_memory;
      }
      EXPECT_EQ(temporary.memory().Used(), 0);
    }
  }
}

TEST(RowsOnDisk, MakeRoomForAnotherJobsVectors) {
  const ScratchFolder folder;
  WorkerResources resources({.memory = 48'000'000, .cache_folder = folder.path()});
  CountedFiles files;
  RigJob job(files, &resources);
  job.LoadAndBind(RigJob::LoadTask(files, "a.svm", SparseRows(20'000, 100, 5), 100'000));
  const std::string before = AnswerOf(job.Run(job.SweepTask()));
  constexpr uint64_t kLessThanTheRows = 500'000;
  ASSERT_GT(resources.memory().Used(), kLessThanTheRows);
  {
    MemoryLease vectors(resources.memory(), MemoryUse::kTask);
    ASSERT_THAT(vectors.Resize(resources.memory().room() - kLessThanTheRows, "vectors", {}),
                IsOk());
  }
  EXPECT_LT(resources.memory().Used(), kLessThanTheRows);
  EXPECT_EQ(AnswerOf(job.Run(job.SweepTask())), before);
}

TEST(MemoryLimit, ARoundRunsOnFewerThreadsIfThatFitsAndGivesTheSameBits) {
  CountedFiles files;
  const internal::Task load = RigJob::LoadTask(files, "a.svm", SparseRows(3000, 2000, 10));
  const auto sweep = [&](WorkerResources* resources) {
    RigJob job(files, resources, 4);
    job.LoadAndBind(load);
    // The largest Hessian block that `auto` asks of wide data. There is room for two and little
    // else.
    internal::Task task = job.SweepTask();
    task.mutable_sweep()->mutable_curvature()->mutable_shifts()->Resize(1024, 0);
    task.mutable_sweep()->mutable_curvature()->set_rate(1);
    return AnswerOf(job.Run(task));
  };
  WorkerResources resources({.memory = 48'000'000});
  MemoryLease others(resources.memory(), MemoryUse::kJob);
  ASSERT_THAT(others.Resize(2'000'000, "others", {}), IsOk());
  EXPECT_TRUE(sweep(&resources) == sweep(nullptr));
}

TEST(MemoryLimit, ATaskWaitsForTheMemoryOfAnotherUnlessItsJobEnds) {
  MemoryBudget budget(100'000'000);
  std::optional<MemoryLease> first(std::in_place, budget, MemoryUse::kTask);
  ASSERT_THAT(first->Resize(budget.room(), "all", {}), IsOk());
  const auto take = [&](std::stop_token stop) {
    return std::async(std::launch::async, [&, stop = std::move(stop)] {
      return MemoryLease(budget, MemoryUse::kTask).Resize(1, "one", stop);
    });
  };
  std::stop_source ended;
  std::future patient = take({});
  std::future stopped = take(ended.get_token());
  ended.request_stop();
  EXPECT_TRUE(absl::IsCancelled(stopped.get()));
  first.reset();
  EXPECT_THAT(patient.get(), IsOk());
}

TEST(MemoryLimit, ADictionaryThatCannotFitIsRefusedWithTheNumbers) {
  WorkerResources resources({.memory = 48'000'000});
  CountedFiles files;
  const internal::Report report =
      RigJob(files, &resources, 2)
          .Run(RigJob::LoadTask(files, "a.svm", SparseRows(5000, 2'000'000'000, 100), 100'000));
  EXPECT_EQ(report.error_code(), kExhausted);
  EXPECT_THAT(report.error(), AllOf(HasSubstr("dictionary"), HasSubstr("--memory of 48 MB")));
  EXPECT_EQ(resources.memory().Used(), 0);
}

TEST(MemoryLimit, ATaskOutwaitsTheDictionaryOfAnotherJobsLoad) {
  MemoryBudget budget(100'000'000);
  std::optional<MemoryLease> buffers(std::in_place, budget, MemoryUse::kParsing);
  MemoryLease dictionary(budget, MemoryUse::kJob);
  ASSERT_THAT(buffers->Resize(1, "buffers", {}), IsOk());
  ASSERT_THAT(dictionary.Resize(budget.room() - 1, "dictionary", {}), IsOk());
  std::stop_source ended;
  ended.request_stop();
  MemoryLease task(budget, MemoryUse::kTask);
  EXPECT_THAT(budget.CheckRoomForTask(100, "vectors"), IsOk());
  EXPECT_TRUE(absl::IsCancelled(task.Resize(100, "vectors", ended.get_token())));
  buffers.reset();
  EXPECT_TRUE(absl::IsResourceExhausted(task.Resize(100, "vectors", {})));
}

TEST(MemoryLimit, OnlyALoadThatRanShortInCompanyIsRepeatedAndThenAlone) {
  LoadGate gate;
  std::latch both_in(2);
  std::atomic<int> inside = 0;
  std::atomic<int> tries = 0;
  const auto load = [&] {
    ++inside;
    if (++tries <= 2) both_in.arrive_and_wait();
    const bool short_of_memory = tries <= 2 || inside > 1;
    --inside;
    return short_of_memory ? absl::ResourceExhaustedError("") : absl::OkStatus();
  };
  std::future other = std::async(std::launch::async, [&] { return gate.Pass({}, load); });
  EXPECT_THAT(gate.Pass({}, load), IsOk());
  EXPECT_THAT(other.get(), IsOk());
  const auto too_large = [&] { return ++tries, absl::ResourceExhaustedError(""); };
  EXPECT_TRUE(absl::IsResourceExhausted(gate.Pass({}, too_large)));
  EXPECT_EQ(tries, 5);
}

TEST(MemoryLimit, VectorsThatCannotFitAreRefusedWithTheNumbers) {
  WorkerResources resources({.memory = 48'000'000});
  CountedFiles files;
  const auto load = [&](int classes) {
    return RigJob::LoadTask(files, "a.svm", SparseRows(4000, 1000, 10, classes));
  };
  RigJob large(files, &resources);
  const internal::Report unbound = large.Run(RigJob::BindTask(large.Run(load(900))));
  EXPECT_EQ(unbound.error_code(), kExhausted);
  EXPECT_THAT(unbound.error(), AllOf(HasSubstr(" weights"), HasSubstr("--memory of 48 MB")));

  // This one has room for a gradient, but not for a method's state.
  RigJob job(files, &resources);
  job.LoadAndBind(load(200));
  EXPECT_EQ(job.Run(job.SweepTask()).error(), "");
  const internal::Report report = job.Run(job.LocalStepsTask());
  EXPECT_EQ(report.error_code(), kExhausted);
  EXPECT_THAT(report.error(), HasSubstr("200200 weights"));
}

TEST(MemoryLimit, RowsThatFitNeitherMemoryNorDiskAreRefused) {
  const ScratchFolder folder;
  WorkerResources resources(
      {.memory = 48'000'000, .cache_folder = folder.Write("file", "") + "/x"});
  MemoryLease others(resources.memory(), MemoryUse::kJob);
  ASSERT_THAT(others.Resize(resources.memory().room() - 1'500'000, "others", {}), IsOk());
  CountedFiles files;
  const internal::Report report =
      RigJob(files, &resources)
          .Run(RigJob::LoadTask(files, "a.svm", SparseRows(20'000, 100, 5), 50'000));
  EXPECT_EQ(report.error_code(), kExhausted);
  EXPECT_THAT(report.error(), AllOf(HasSubstr("--memory of 48 MB"), HasSubstr("Not a directory")));
}

TEST(SizeFlags, AreReadAsPeopleWriteThem) {
  const std::map<std::string, uint64_t> sizes = {
      {"512M", 512 << 20},      {"2GiB", 2ULL << 30}, {"1.5g", 3 << 29}, {"500MB", 500'000'000},
      {"64 mb", 64'000'000},    {"4Gi", 4ULL << 30},  {"0", 0},          {"1000B", 1000},
      {"1T", uint64_t{1} << 40}};
  for (const auto& [text, bytes] : sizes)
    EXPECT_EQ(Must(ParseSizeFlag("--x", text)), bytes) << text;
  for (const char* text : {"", "G", "-1G", "1,5G", "nan", "inf", "1e999", "12 apples", "9e9T"}) {
    EXPECT_THAT(ParseSizeFlag("--x", text),
                IsError(absl::StatusCode::kInvalidArgument, HasSubstr("--x")))
        << text;
  }
}

TEST(SharedThreads, AShortJobEndsWhileALongOneHasEveryThread) {
  struct Link : ReportSender {
    void Send(internal::Report report) override {
      if (report.job() == "short") answer.set_value(std::move(report));
    }
    std::promise<internal::Report> answer;
  } link;
  CountedFiles files;
  Dispatch long_job = RigJob::OrderFor(RigJob::LoadTask(files, "a.svm", SparseRows(2000, 50, 5)));
  Dispatch short_job = RigJob::OrderFor(RigJob::LoadTask(files, "b.svm", SparseRows(500, 50, 5)));
  short_job.order.set_job("short");
  const std::string long_file = long_job.task->load().layout().files(0).id();
  constexpr int kThreads = 3;
  std::counting_semaphore<> stuck(0);
  std::latch free(1);
  files.on_read = [&](const std::string& id) {
    if (id != long_file) return;
    stuck.release();
    free.wait();
  };
  ThreadPool pool(kThreads);
  WorkerResources resources;
  Worker worker(link, files, pool, resources);
  worker.Receive(long_job);
  for (int i = 0; i < kThreads; ++i) stuck.acquire();
  worker.Receive(short_job);
  EXPECT_EQ(link.answer.get_future().get().outputs_size(), RigJob::kShards);
  free.count_down();
}

}  // namespace
}  // namespace talweg
