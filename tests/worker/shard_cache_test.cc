#include "worker/cache/shard_cache.h"

#include <gmock/gmock.h>

#include <thread>

#include "common/base/digest.h"
#include "tests/store/file_size_limit.h"
#include "tests/support/scratch_folder.h"
#include "tests/worker/worker_rig.h"
#include "worker/worker.h"

namespace talweg {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class ShardCacheTest : public testing::Test {
 protected:
  ShardCacheTest() { Restart(); }

  void Restart(std::optional<uint64_t> size = {}) {
    resources.emplace(
        ResourceOptions{.cache_folder = folder, .cache_size = size, .warn = warnings.Sink()});
  }

  // About 200 kB as entries.
  internal::Task Data(uint64_t seed) {
    return RigJob::LoadTask(files, "a.svm", SparseRows(3000, 100, 5, 2, seed), 20'000);
  }

  internal::Report Load(const internal::Task& task) {
    internal::Report report = RigJob(files, &*resources).Run(task);
    resources->cache()->Flush();
    return report;
  }

  bool IsParsed(const internal::Task& task) {
    const internal::Report report = Load(task);
    EXPECT_EQ(report.error(), "");
    return report.parsed_bytes() > 0;
  }

  std::vector<fs::path> Entries() const { return {fs::directory_iterator(folder), {}}; }

  uint64_t Bytes() const {
    uint64_t bytes = 0;
    for (const fs::path& entry : Entries()) bytes += fs::file_size(entry);
    return bytes;
  }

  const ScratchFolder home;
  const fs::path folder = home.path() / "state" / "cache";
  CountedFiles files;
  LogLines warnings;
  std::optional<WorkerResources> resources;
};

TEST_F(ShardCacheTest, ASecondJobReadsNothingWhateverItsLossAndFileName) {
  internal::Task task = Data(1);
  const internal::Report first = RigJob(files, &*resources).Run(task);
  EXPECT_EQ(first.parsed_bytes(), task.load().layout().files(0).size());
  EXPECT_EQ(first.loaded_bytes(), first.parsed_bytes());
  EXPECT_GT(first.busy_seconds(), 0);
  files.reads = 0;
  task.mutable_load()->mutable_layout()->mutable_files(0)->set_name("other.svm");
  for (const v1::Loss::Kind loss : {v1::Loss::HINGE, v1::Loss::SQUARED, v1::Loss::POISSON}) {
    task.mutable_load()->set_loss(loss);
    const internal::Report again = Load(task);
    EXPECT_EQ(again.parsed_bytes(), 0);
    EXPECT_EQ(AnswerOf(again), AnswerOf(first));
    Restart();
  }
  EXPECT_EQ(files.reads, 0);
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
  ASSERT_THAT(Entries(), SizeIs(2));
  EXPECT_EQ(fs::status(Entries()[0]).permissions(), fs::perms::owner_read | fs::perms::owner_write);

  internal::Hello hello;
  resources->Introduce(hello);
  ASSERT_THAT(hello.holdings(), SizeIs(1));
  EXPECT_EQ(hello.holdings(0).data(), RigJob::kData);
  EXPECT_THAT(hello.holdings(0).shards(), ElementsAre(0, 1));
}

TEST_F(ShardCacheTest, TheLatestHoldingsComeFirst) {
  for (const uint64_t data : {1, 3, 2}) {
    Dispatch load = RigJob::OrderFor(Data(data));
    load.order.set_data(data);
    RigJob(files, &*resources).Run(load);
    resources->cache()->Flush();
  }
  const auto is_of = [](uint64_t data) {
    return testing::Property(&internal::Holding::data, data);
  };
  EXPECT_THAT(resources->cache()->Holdings(), ElementsAre(is_of(2), is_of(3), is_of(1)));
}

TEST_F(ShardCacheTest, WhateverDecidesTheParseIsPartOfTheKey) {
  ASSERT_TRUE(IsParsed(Data(1)));
  EXPECT_TRUE(IsParsed(Data(2)));
  const std::vector<void (*)(internal::Load&)> changes = {
      [](internal::Load& load) { load.set_may_round(true); },
      [](internal::Load& load) { load.set_shards(3); },
      [](internal::Load& load) { load.mutable_pieces()->RemoveLast(); },
      [](internal::Load& load) { load.mutable_layout()->mutable_options()->set_max_bad_rows(1); }};
  for (const auto change : changes) {
    internal::Task task = Data(1);
    change(*task.mutable_load());
    EXPECT_TRUE(IsParsed(task));
  }
}

TEST_F(ShardCacheTest, ALossIsHeldToItsLabelsAsWithoutACache) {
  for (const uint64_t bad_rows : {0, 5}) {
    internal::Task task = RigJob::LoadTask(files, "a.svm", "1 1:1\n-1 1:2\n2 1:3\ncat 1:4\n", 14);
    task.mutable_load()->mutable_layout()->mutable_options()->set_max_bad_rows(bad_rows);
    for (const v1::Loss::Kind loss : {v1::Loss::LOGISTIC, v1::Loss::SQUARED, v1::Loss::POISSON,
                                      v1::Loss::SQUARED, v1::Loss::LOGISTIC, v1::Loss::POISSON}) {
      task.mutable_load()->set_loss(loss);
      const internal::Report fresh = RigJob(files, nullptr).Run(task);
      const internal::Report cached = Load(task);
      EXPECT_EQ(cached.error(), fresh.error());
      EXPECT_TRUE(!fresh.error().empty() || AnswerOf(cached) == AnswerOf(fresh));
    }
  }
}

TEST_F(ShardCacheTest, AFileThatHasChangedFailsTheJobThoughItsRowsAreCached) {
  const internal::Task task = Data(1);
  ASSERT_TRUE(IsParsed(task));
  files.Remove(task.load().layout().files(0).id());
  EXPECT_EQ(Load(task).error(), "the file has changed");
}

TEST_F(ShardCacheTest, ADamagedOrForeignEntryIsParsedAgain) {
  const internal::Task task = RigJob::LoadTask(files, "a.svm", SparseRows(8, 6, 2), 64);
  const std::string expected = AnswerOf(Load(task));
  const std::vector entries = Entries();
  const std::string name = fs::relative(entries.at(0), home.path());
  const std::string sound = home.Read(name);

  std::vector<std::string> damaged = {"", sound + "x", sound.substr(0, sound.size() - 1),
                                      sound.substr(0, sound.size() / 2),
                                      home.Read(fs::relative(entries.at(1), home.path()).native())};
  for (size_t at = 0; at < sound.size(); ++at) damaged.emplace_back(sound)[at] ^= 0x10;
  // Another version, with a checksum that is right.
  std::string newer = sound.substr(0, sound.size() - Digest::kDigits);
  ++newer[newer.size() - 4];
  Digest digest;
  digest.Add(newer);
  damaged.push_back(newer + digest.Text());

  for (const std::string& bytes : damaged) {
    home.Write(name, bytes);
    const internal::Report report = Load(task);
    ASSERT_GT(report.parsed_bytes(), 0);
    ASSERT_EQ(AnswerOf(report), expected);
  }
  EXPECT_THAT(warnings.lines(), SizeIs(damaged.size()));
  EXPECT_FALSE(IsParsed(task));
}

TEST_F(ShardCacheTest, TheLeastRecentlyUsedGoFirstUnlessTheyAreInUse) {
  ASSERT_TRUE(IsParsed(Data(1)));
  const uint64_t size = Bytes() * 7 / 2;
  Restart(size);
  RigJob running(files, &*resources);
  running.LoadAndBind(Data(1));
  EXPECT_TRUE(IsParsed(Data(2)));
  EXPECT_TRUE(IsParsed(Data(3)));
  EXPECT_FALSE(IsParsed(Data(2)));
  EXPECT_TRUE(IsParsed(Data(4)));
  EXPECT_LE(Bytes(), size);
  for (const int kept : {1, 2, 4}) EXPECT_FALSE(IsParsed(Data(kept))) << kept;
  EXPECT_TRUE(IsParsed(Data(3)));
}

TEST_F(ShardCacheTest, ASmallerSizeTakesEffectAtTheStart) {
  ASSERT_TRUE(IsParsed(Data(1)));
  Restart(0);
  EXPECT_THAT(Entries(), IsEmpty());
  EXPECT_TRUE(IsParsed(Data(1)));
  EXPECT_THAT(Entries(), IsEmpty());
}

TEST_F(ShardCacheTest, ForgettingAFileFreesItsEntries) {
  ASSERT_TRUE(IsParsed(Data(1)));
  ASSERT_TRUE(IsParsed(Data(2)));
  struct : ReportSender {
    void Send(internal::Report /*report*/) override {}
  } link;
  ThreadPool pool(1);
  Dispatch forget;
  forget.order.set_kind(internal::Order::FORGET);
  forget.order.add_files(Data(1).load().layout().files(0).id());
  Worker(link, files, pool, *resources).Receive(forget);
  resources->cache()->Flush();
  EXPECT_THAT(Entries(), SizeIs(2));
  EXPECT_FALSE(IsParsed(Data(2)));
}

TEST_F(ShardCacheTest, DraftsOfTheDeadGoAndThoseOfTheLivingStay) {
  const auto living = CacheFolder(folder).CreateFile();
  home.Write("state/cache/draft-dead", "rows");
  ASSERT_THAT(Entries(), SizeIs(2));
  Restart();
  EXPECT_THAT(Entries(), SizeIs(1));
  EXPECT_FALSE(fs::exists(folder / "draft-dead"));
}

TEST_F(ShardCacheTest, AFullDiskFailsNoJobThatFitsAndIsLoggedOnce) {
  // Its rows would rather go to disk.
  resources.emplace(
      ResourceOptions{.row_memory = 0, .cache_folder = folder, .warn = warnings.Sink()});
  {
    const FileSizeLimit full(1000);
    for (const int seed : {1, 2}) {
      RigJob job(files, &*resources);
      job.LoadAndBind(Data(seed));
      EXPECT_EQ(job.Run(job.SweepTask()).partials(0).sum().weight(), 3000);
    }
    resources->cache()->Flush();
  }
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("not cached")));
  EXPECT_THAT(Entries(), IsEmpty());
  EXPECT_TRUE(IsParsed(Data(1)));
  EXPECT_FALSE(IsParsed(Data(1)));
}

TEST_F(ShardCacheTest, RowsThatCannotBeReadBackAreTheFaultOfThisWorkerAlone) {
  resources.emplace(ResourceOptions{.row_memory = 0, .cache_folder = folder});
  RigJob job(files, &*resources);
  const internal::Report loaded = job.Run(Data(1));
  resources->cache()->Flush();
  for (const fs::path& entry : Entries()) fs::resize_file(entry, 0);
  const internal::Report report = job.Run(RigJob::BindTask(loaded));
  EXPECT_EQ(report.error_code(), static_cast<int>(absl::StatusCode::kUnavailable));
  EXPECT_THAT(report.error(), HasSubstr("cannot read back rows"));
}

TEST_F(ShardCacheTest, WorkersShareAFolder) {
  std::vector<std::pair<internal::Task, std::string>> jobs;
  const auto sweep = [&](const internal::Task& load, WorkerResources* own) {
    RigJob job(files, own);
    job.LoadAndBind(load);
    return AnswerOf(job.Run(job.SweepTask()));
  };
  jobs.reserve(4);
  for (int seed = 0; seed < 4; ++seed) jobs.emplace_back(Data(seed), sweep(Data(seed), nullptr));
  std::vector<std::jthread> workers;
  workers.reserve(3);
  for (int worker = 0; worker < 3; ++worker) {
    workers.emplace_back([&, worker] {
      WorkerResources own({.row_memory = 100'000, .cache_folder = folder, .cache_size = 500'000});
      for (int i = 0; i < 20; ++i) {
        const auto& [load, expected] = jobs[i * (worker + 1) / 2 % jobs.size()];
        EXPECT_EQ(sweep(load, &own), expected);
      }
    });
  }
}

TEST_F(ShardCacheTest, AThousandSmallJobsLeaveNoMemoryAndFewFiles) {
  for (int seed = 0; seed < 1000; ++seed) {
    RigJob(files, &*resources)
        .LoadAndBind(RigJob::LoadTask(files, "a.svm", SparseRows(40, 6, 2, 2, seed), 400));
  }
  resources->cache()->Flush();
  EXPECT_THAT(Entries(), SizeIs(ShardCache::kMostSmallEntries));
  EXPECT_EQ(resources->memory().Used(), 0);
}

}  // namespace
}  // namespace talweg
