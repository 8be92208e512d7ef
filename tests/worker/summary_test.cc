// What a worker reports of the rows that it has loaded.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>
#include <set>

#include "common/base/random.h"
#include "common/link/merge_features.h"
#include "tests/worker/worker_rig.h"

namespace talweg {
namespace {

internal::Report Load(std::string text, bool may_round = false) {
  CountedFiles files;
  internal::Task task = RigJob::LoadTask(files, "a.svm", std::move(text));
  task.mutable_load()->set_may_round(may_round);
  return RigJob(files, nullptr, /*threads=*/2).Run(std::move(task));
}

TEST(SummaryTest, CountsTheRowsOfEachIndexHoweverFarTheyRange) {
  for (const uint64_t range : {50ULL, 20'000ULL, 300'000ULL, 1ULL << 40}) {
    Random random(range);
    std::map<uint64_t, uint32_t> expected;
    std::string text;
    for (int row = 0; row < 8000; ++row) {
      std::set<uint64_t> keys = {random.Below(20)};
      while (keys.size() < 10) keys.insert(random.Next() % range);
      text += "1";
      for (const uint64_t key : keys) {
        text += fmt::format(" {}:2", key);
        ++expected[key];
      }
      text += '\n';
    }
    internal::Report report = Load(text);
    internal::ShardSummary all;
    for (internal::ShardOutput& shard : *report.mutable_outputs()) {
      MergeFeatures(*shard.mutable_summary(), all);
    }
    std::vector<std::pair<uint64_t, uint32_t>> found;
    found.reserve(all.keys_size());
    for (int f = 0; f < all.keys_size(); ++f) found.emplace_back(all.keys(f), all.counts(f));
    EXPECT_TRUE(found == decltype(found)(expected.begin(), expected.end())) << range;
  }
}

TEST(SummaryTest, ValuesAreRoundedUnlessACommonColumnHardlyVaries) {
  const auto is_rounded = [](double centre, int one_row_in) {
    Random random(1);
    std::string text;
    for (int row = 0; row < 2000; ++row) {
      text += fmt::format("1 1:{:.6f}", random.Uniform());
      if (row % one_row_in == 0) text += fmt::format(" 2:{:.6f}", centre + random.Uniform());
      text += '\n';
    }
    return Load(text, /*may_round=*/true).outputs(0).summary().rounded();
  };
  EXPECT_TRUE(is_rounded(10, 1));
  EXPECT_FALSE(is_rounded(10'000, 1));
  EXPECT_TRUE(is_rounded(10'000, 3));  // Its zeros are variation enough.
}

}  // namespace
}  // namespace talweg
