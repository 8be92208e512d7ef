// A remote worker is sent, and sends, only the features that its shards have.

#include <fmt/core.h>

#include "tests/simulation/sample_jobs.h"
#include "tests/simulation/simulated_cluster.h"
#include "tests/support/status_matchers.h"

namespace talweg {
namespace {

using internal::Report;
using testing::HasSubstr;

constexpr size_t kRows = 256;
constexpr size_t kRowLength = 64;
constexpr size_t kPointBytes = kRows * kRowLength * sizeof(double);

// No two rows share a feature.
v1::JobSpec DisjointJob(const char* method) {
  std::string text;
  for (size_t row = 0; row < kRows; ++row) {
    text += row % 3 == 0 ? "1" : "-1";
    for (size_t j = 1; j <= kRowLength; ++j) {
      text += fmt::format(" {}:{}", row * kRowLength + j, 1 + (row + j) % 5);
    }
    text += '\n';
  }
  v1::JobSpec spec =
      LibsvmJob(text, reference::ProblemFrom(kLogistic), reference::MethodFrom(method));
  spec.set_shards(8);
  return spec;
}

class PackingTest : public testing::Test {
 protected:
  static v1::Model Train(SimulatedCluster& cluster, const v1::JobSpec& spec, bool remote = true) {
    cluster.checkpoint_chance = 0;
    for (int i = 0; i < 4; ++i) cluster.AddWorker({.remote = remote});
    return Must(cluster.Train(spec));
  }

  SimulatedCluster near_;
  SimulatedCluster far_;
};

TEST_F(PackingTest, EachOfFourWorkersCarriesAQuarterOfDisjointFeatures) {
  const v1::JobSpec spec = DisjointJob("kind: GD step_size: 0.1 steps: 200");
  const v1::Model whole = Train(near_, spec, /*remote=*/false);
  const v1::Model packed = Train(far_, spec);
  EXPECT_EQ(Essence(packed), Essence(whole));
  EXPECT_LT(packed.status().bytes(), 0.3 * whole.status().bytes());

  const double all = kPointBytes * packed.status().rounds();
  double carried = 0;
  for (const SimulatedWorker& worker : far_.workers()) {
    EXPECT_NEAR(worker.bytes_received / all, 0.27, 0.03);
    EXPECT_NEAR(worker.bytes_sent / all, 0.27, 0.03);
    carried += worker.bytes_received + worker.bytes_sent;
  }
  EXPECT_NEAR(packed.status().bytes() / carried, 1, 1e-3);
}

TEST_F(PackingTest, SoDoDenseBatches) {
  const v1::JobSpec spec = DisjointJob("kind: SGD batch_rows: 1000 step_size: 0.1 steps: 50");
  const v1::Model whole = Train(near_, spec, /*remote=*/false);
  const v1::Model packed = Train(far_, spec);
  EXPECT_EQ(Essence(packed), Essence(whole));
  EXPECT_LT(packed.status().bytes(), 0.4 * whole.status().bytes());
}

// Its points are long, but their columns are not those that the workers have named.
TEST_F(PackingTest, AWorkingSetTravelsWhole) {
  const v1::JobSpec spec = SampleJob{.problem = "loss { kind: LOGISTIC } l1: 0.01",
                                     .method = "tolerance: 1e-2",
                                     .classes = 24,
                                     .features = 4200,
                                     .density = 0.025}
                               .Spec(8);
  const v1::Model whole = Train(near_, spec, /*remote=*/false);
  EXPECT_EQ(whole.status().stop_reason(), v1::JobStatus::TOLERANCE);
  EXPECT_EQ(Essence(Train(far_, spec)), Essence(whole));
}

// The rows get that column's mean, so its weight counts though no cell of the shard has a number.
TEST_F(PackingTest, AColumnThatIsMissingThroughoutAShardStillTravels) {
  std::string text = "y,rare,words\n";
  for (size_t row = 0; row < kRows; ++row) {
    text += fmt::format("{},{},", row % 3 == 0 ? 1 : 0, row < 2 ? std::to_string(row + 2) : "");
    for (size_t j = 0; j < 20; ++j) text += fmt::format("w{} ", row / 2 * 20 + j);
    for (size_t j = 0; j < 20; ++j) text += fmt::format("v{} ", row / 2 * 20 + j);
    text += '\n';
  }
  v1::JobSpec spec = DisjointJob("");
  spec.mutable_files(0)->set_name("table.csv");
  spec.mutable_files(0)->set_content(text);
  spec.clear_data();
  spec.mutable_data()->set_label_column("y");
  spec.mutable_data()->add_text_columns("words");
  const v1::Model whole = Train(near_, spec, /*remote=*/false);
  const v1::Model packed = Train(far_, spec);
  EXPECT_EQ(Essence(packed), Essence(whole));
  EXPECT_LT(packed.status().bytes(), 0.7 * whole.status().bytes());
}

TEST_F(PackingTest, UnsoundColumnsFailTheJobAndNameTheWorker) {
  const std::vector<std::function<void(Report&)>> faults = {
      [](Report& r) { r.clear_columns(); },
      [](Report& r) { r.add_columns(""); },
      [](Report& r) { r.set_columns(0, "\x80"); },
      [](Report& r) { r.set_columns(0, "\xff\xff\xff\xff\x0f"); },
      [](Report& r) { r.set_columns(0, std::string(kRows * kRowLength + 1, '\0')); },
  };
  SimulatedWorker& liar = far_.AddWorker();
  for (const auto& fault : faults) {
    liar.traits.tamper = [&](const Dispatch& dispatch, Report& report) {
      if (dispatch.task->has_bind()) fault(report);
    };
    EXPECT_THAT(far_.Train(DisjointJob("")),
                IsError(absl::StatusCode::kAborted,
                        HasSubstr("('w0') sent a malformed answer: its columns")));
  }
}

}  // namespace
}  // namespace talweg
