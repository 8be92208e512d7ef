#include <filesystem>

#include "tests/cluster/jobs.h"
#include "tests/cluster/loopback_cluster.h"
#include "tests/support/status_matchers.h"

namespace talweg {
namespace {

using testing::_;
using testing::HasSubstr;

TEST(Training, GivesTheBitsOfTheEmbeddedCluster) {
  for (const bool insecure : {false, true}) {
    LoopbackCluster cluster(2, insecure);
    for (const v1::Method::Kind kind : {v1::Method::SGD, v1::Method::AUTO}) {
      v1::JobSpec spec = SgdJob(300);
      if (kind == v1::Method::AUTO) spec.clear_method();
      spec.set_shards(10);  // Several for each worker.
      const std::string rows = NoisyRows(20'000);
      const v1::Model model = AwaitModel(cluster.client(), Submit(cluster.client(), spec, rows));
      EXPECT_TRUE(SameBits(model, TrainEmbedded(spec, rows)));
      EXPECT_EQ(model.status().rows(), 20'000);
      EXPECT_EQ(model.status().shards(), 10);
      EXPECT_LT(model.status().objective(), 0.6);
      EXPECT_GT(model.status().bytes(), 0);
    }
  }
}

TEST(Training, RunsSeveralJobsAtOnce) {
  LoopbackCluster cluster(2);
  Cluster& client = cluster.client();
  const std::string rows = NoisyRows(1000);
  const std::string endless = Submit(client, EndlessJob(), rows);
  const std::string first = Submit(client, SgdJob(200, 1), rows);
  const std::string second = Submit(client, SgdJob(200, 2), rows);
  EXPECT_TRUE(SameBits(AwaitModel(client, first), TrainEmbedded(SgdJob(200, 1), rows)));
  EXPECT_TRUE(SameBits(AwaitModel(client, second), TrainEmbedded(SgdJob(200, 2), rows)));
  EXPECT_EQ(AwaitSteps(client, endless, 1).state(), v1::JobStatus::RUNNING);
  const std::vector<v1::JobStatus> jobs = Must(client.Jobs());
  ASSERT_EQ(jobs.size(), 3);
  EXPECT_EQ(jobs[0].job(), endless);
  EXPECT_EQ(Must(client.Workers()).size(), 2);
}

TEST(Training, ShowsTheWeightsOfARunningJob) {
  LoopbackCluster cluster(1);
  Cluster& client = cluster.client();
  v1::GetModelRequest request;
  request.set_job(Submit(client, EndlessJob(), NoisyRows(1000)));
  AwaitSteps(client, request.job(), 200);
  EXPECT_THAT(client.Model(request), IsError(absl::StatusCode::kFailedPrecondition, _));

  request.set_iterate(v1::GetModelRequest::AVERAGE);
  const v1::Model early = Must(client.Model(request));
  ASSERT_EQ(early.weights_size(), 50);
  AwaitSteps(client, request.job(), Must(client.Status(request.job())).steps() + 200);
  EXPECT_FALSE(SameBits(early, Must(client.Model(request))));
}

TEST(Training, CancelsAndDeletes) {
  LoopbackCluster cluster(1);
  Cluster& client = cluster.client();
  const std::string job = Submit(client, EndlessJob(), NoisyRows(1000));
  AwaitSteps(client, job, 1);
  EXPECT_EQ(Must(client.Cancel(job)).state(), v1::JobStatus::CANCELLED);
  EXPECT_THAT(client.Delete(job), IsOk());
  EXPECT_THAT(client.Status(job), IsError(absl::StatusCode::kNotFound, HasSubstr(job)));
  EXPECT_THAT(client.Status("\xFF"), IsError(absl::StatusCode::kNotFound, _));
}

TEST(Training, NamesTheLineOfABadRow) {
  LoopbackCluster cluster(2);
  const std::string job = Submit(cluster.client(), SgdJob(10), NoisyRows(30'000) + "1 3:oops\n");
  const v1::JobStatus status = AwaitSteps(cluster.client(), job, UINT64_MAX);
  EXPECT_TRUE(status.bad_input());
  EXPECT_THAT(status.message(), testing::ContainsRegex("rows.svm.*30001.*oops"));
}

TEST(Training, KeepsNoUploadOfARefusedJob) {
  LoopbackCluster cluster(0);
  const NamedFile file{"rows.svm", MemoryFile(NoisyRows(10))};
  v1::JobSpec spec;
  spec.mutable_problem()->set_l2(-1);
  uint64_t uploaded = 0;
  EXPECT_THAT(
      cluster.client().Submit(spec, {&file, 1}, [&](uint64_t sent, uint64_t) { uploaded = sent; }),
      IsError(absl::StatusCode::kInvalidArgument, HasSubstr("l2")));
  EXPECT_EQ(uploaded, file.file->size());
  EXPECT_TRUE(std::filesystem::is_empty(cluster.state().Path("uploads")));
}

class LargeModel : public testing::TestWithParam<int> {};

// With every row in the batch, weights and gradients cross whole.
TEST_P(LargeModel, GetsThrough) {
  constexpr int kRows = 1000;
  const int features = GetParam();
  LoopbackCluster cluster(1);
  v1::JobSpec spec = SgdJob(2);
  spec.mutable_method()->set_kind(v1::Method::GD);
  const v1::Model model =
      AwaitModel(cluster.client(), Submit(cluster.client(), spec, WideRows(kRows, features)));
  ASSERT_EQ(model.weights_size(), features);
  ASSERT_EQ(model.feature_keys_size(), features);
  int misplaced = 0;
  for (int j = 0; j < features; ++j) {
    const double label = j / (features / kRows) % 2 == 1 ? 1 : -1;
    misplaced +=
        model.feature_keys(j) != static_cast<uint64_t>(j) || !(model.weights(j) * label > 0);
  }
  EXPECT_EQ(misplaced, 0);
}

INSTANTIATE_TEST_SUITE_P(Weights, LargeModel, testing::Values(600'000, 20'000'000));

}  // namespace
}  // namespace talweg
