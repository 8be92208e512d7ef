#include "common/model/model_file.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <limits>

#include "common/base/random.h"
#include "tests/model/model_text.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/status_matchers.h"

namespace talweg {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// The content of version-1.model.
v1::Model SmallModel() {
  return ModelFromText(R"pb(
    problem {
      loss { kind: LOGISTIC }
      l2: 0.25
    }
    classes: [ "ash", "elm", "oak" ]
    feature_keys: [ 0, 2 ]
    feature_names: [ "height", "girth" ]
    weights: [ 0.1, -0.0, 5e-324, -1.7976931348623157e308, 3.3333333333333332e-10, 6 ]
    intercept: [ 1, 2, -3 ]
    data { format: CSV label_column: "tree" }
    encoding {
      columns { name: "height" mean: 12.5 }
      columns { name: "note" type: LEFT_OUT }
      columns { name: "girth" }
    }
    status { state: SUCCEEDED stop_reason: TOLERANCE objective: 0.5 rows: 9 }
  )pb");
}

class ModelFileTest : public testing::Test {
 protected:
  std::string Bytes(const v1::Model& model) {
    EXPECT_THAT(WriteModel(folder.Path("good"), model), IsOk());
    return folder.Read("good");
  }

  void ExpectRefusal(const std::string& bytes, const std::string& cause) {
    EXPECT_THAT(ReadModel(folder.Write("bad.model", bytes)),
                IsError(absl::StatusCode::kInvalidArgument,
                        AllOf(HasSubstr("bad.model"), HasSubstr(cause))));
  }

  ScratchFolder folder;
};

TEST_F(ModelFileTest, ReturnsEveryBit) {
  Bytes(SmallModel());
  EXPECT_EQ(Must(ReadModel(folder.Path("good"))).SerializeAsString(),
            SmallModel().SerializeAsString());
}

TEST_F(ModelFileTest, OpensVersion1) {
  EXPECT_EQ(Must(ReadModel(FIXTURES "/version-1.model")).SerializeAsString(),
            SmallModel().SerializeAsString());
}

TEST_F(ModelFileTest, HoldsAModelWithoutFeatures) {
  Bytes(ModelFromText("problem { loss { kind: SQUARED } } intercept: 4"));
  EXPECT_THAT(Must(ReadModel(folder.Path("good"))).intercept(), testing::ElementsAre(4));
}

TEST_F(ModelFileTest, HoldsTwentyMillionWeights) {
  constexpr int kFeatures = 20'000'000;
  v1::Model model = ModelFromText("problem { loss { kind: SQUARED } } intercept: 0");
  model.mutable_feature_keys()->Reserve(kFeatures);
  model.mutable_weights()->Reserve(kFeatures);
  uint64_t* keys = model.mutable_feature_keys()->AddNAlreadyReserved(kFeatures);
  double* weights = model.mutable_weights()->AddNAlreadyReserved(kFeatures);
  Random random(1);
  for (int j = 0; j < kFeatures; ++j) {
    keys[j] = j * (std::numeric_limits<uint64_t>::max() / kFeatures);
    weights[j] = random.Uniform();
  }
  ASSERT_THAT(WriteModel(folder.Path("large"), model), IsOk());
  const v1::Model read = Must(ReadModel(folder.Path("large")));
  ASSERT_EQ(read.weights_size(), kFeatures);
  EXPECT_TRUE(std::equal(keys, keys + kFeatures, read.feature_keys().data()));
  EXPECT_TRUE(std::equal(weights, weights + kFeatures, read.weights().data()));
}

TEST_F(ModelFileTest, IsTheSameForTwoRunsOfAJob) {
  v1::Model rerun = SmallModel();
  rerun.MergeFrom(
      ModelFromText(R"(status { job: "x" bytes: 1 load_seconds: 2 solve_seconds: 3 })"));
  EXPECT_EQ(Bytes(rerun), Bytes(SmallModel()));
}

TEST_F(ModelFileTest, NoticesEveryCut) {
  const std::string bytes = Bytes(SmallModel());
  ExpectRefusal("", "empty");
  for (size_t size = 1; size < bytes.size(); ++size)
    ExpectRefusal(bytes.substr(0, size), "cut off");
  ExpectRefusal(bytes + "\n", "damaged");
}

TEST_F(ModelFileTest, NoticesEveryFlippedBit) {
  const std::string bytes = Bytes(SmallModel());
  for (size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    std::string damaged = bytes;
    damaged[bit / 8] ^= 1 << (bit % 8);
    ExpectRefusal(damaged, bit / 8 < 32 ? "" : "checksum");
  }
}

TEST_F(ModelFileTest, NamesWhatElseAFileIs) {
  std::string newer = Bytes(SmallModel());
  newer[8] = 2;
  ExpectRefusal(newer, "needs a newer talweg");
  ExpectRefusal("1 1:1\n", "not a talweg model");
  ExpectRefusal("solver_type L2R_LR\nnr_class 2\nlabel 1 -1\nnr_feature 1\n", "not a talweg model");
  EXPECT_THAT(ReadModel(folder.path()),
              IsError(absl::StatusCode::kInvalidArgument, HasSubstr("is a folder")));
}

TEST_F(ModelFileTest, KeepsTheOldFileRatherThanWriteAnUnusableModel) {
  using Limits = std::numeric_limits<double>;
  const std::string before = Bytes(SmallModel());
  const auto expect_refusal = [&](const char* cause, void (*spoil)(v1::Model&)) {
    v1::Model model = SmallModel();
    spoil(model);
    EXPECT_THAT(WriteModel(folder.Path("good"), model),
                IsError(absl::StatusCode::kInternal, HasSubstr(cause)));
    EXPECT_EQ(folder.Read("good"), before);
  };
  expect_refusal("not finite", [](v1::Model& model) { model.set_weights(5, Limits::quiet_NaN()); });
  expect_refusal("not finite",
                 [](v1::Model& model) { model.set_intercept(1, Limits::infinity()); });
  expect_refusal("do not fit", [](v1::Model& model) { model.add_weights(1); });
  expect_refusal("do not fit", [](v1::Model& model) { model.add_feature_names("age"); });
  expect_refusal("do not fit", [](v1::Model& model) { model.clear_classes(); });
  expect_refusal("out of order", [](v1::Model& model) { model.set_feature_keys(0, 2); });
  expect_refusal("encoding", [](v1::Model& model) { model.clear_encoding(); });
  expect_refusal("encoding",
                 [](v1::Model& model) { model.mutable_encoding()->add_crosses()->set_first(3); });
  expect_refusal("unknown", [](v1::Model& model) { model.clear_problem(); });
}

}  // namespace
}  // namespace talweg
