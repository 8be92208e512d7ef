#include <fstream>
#include <sstream>

#include "common/model/model_file.h"
#include "server/selection/initial_point.h"
#include "tests/reference/table.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/status_matchers.h"
#include "tests/support/test_cluster.h"

namespace talweg::reference {
namespace {

using Code = absl::StatusCode;
using Names = std::vector<std::string>;
using testing::ElementsAre;
using testing::HasSubstr;

// `point` has the intercepts, then the weights.
v1::Model ModelOf(const Names& classes, const Names& features, const Vector& point = {}) {
  v1::Model model;
  model.mutable_problem()->mutable_loss()->set_kind(classes.empty() ? v1::Loss::SQUARED
                                                                    : v1::Loss::LOGISTIC);
  model.mutable_classes()->Add(classes.begin(), classes.end());
  model.mutable_feature_names()->Add(features.begin(), features.end());
  for (size_t f = 0; f < features.size(); ++f) model.add_feature_keys(f);
  const size_t outputs = classes.size() > 2 ? classes.size() : 1;
  for (size_t i = 0; i < (features.size() + 1) * outputs; ++i) {
    (i < outputs ? model.mutable_intercept() : model.mutable_weights())
        ->Add(point.empty() ? 0 : point[i]);
  }
  return model;
}

class InitialPointTest : public testing::Test {
 protected:
  absl::StatusOr<Vector> Match(const v1::Model& from, const v1::Model& to,
                               std::vector<uint32_t> columns = {0}) {
    return InitialPoint(from, to, columns, notices);
  }

  Names notices;
};

TEST_F(InitialPointTest, MatchesFeaturesByName) {
  EXPECT_THAT(Must(Match(ModelOf({}, {"a", "Age", "gone"}, {9, 1, 2, 3}),
                         ModelOf({}, {"age", "new", "a"}), {1, 2, 0})),
              ElementsAre(9, 1, 2, 0));
  EXPECT_THAT(notices, ElementsAre(HasSubstr("2 of the data's 3 features, and 1 that")));
}

TEST_F(InitialPointTest, KeepsTheOddsBetweenClassesOfTheSameNames) {
  const v1::Model two = ModelOf({"b", "c"}, {"x"}, {2, 4});
  const v1::Model three = ModelOf({"a", "b", "c"}, {"x"}, {1, 2, 4, 10, 20, 50});
  EXPECT_THAT(Must(Match(two, ModelOf({"b", "c"}, {"x"}))), ElementsAre(2, 4));
  EXPECT_THAT(Must(Match(two, ModelOf({"c", "b"}, {"x"}))), ElementsAre(-2, -4));
  EXPECT_THAT(Must(Match(two, ModelOf({"a", "b", "c"}, {"x"}))), ElementsAre(0, -1, 1, 0, -2, 2));
  EXPECT_THAT(Must(Match(three, ModelOf({"a", "c"}, {"x"}))), ElementsAre(3, 40));
  EXPECT_THAT(Must(Match(three, ModelOf({"b", "c", "d"}, {"x"}))), ElementsAre(2, 4, 0, 20, 50, 0));
}

TEST_F(InitialPointTest, RefusesAModelOfSomethingElse) {
  const v1::Model model = ModelOf({"0", "1"}, {"x"});
  EXPECT_THAT(Match(model, ModelOf({}, {"x"})),
              IsError(Code::kInvalidArgument, HasSubstr("--loss")));
  EXPECT_THAT(Match(model, ModelOf({"no", "yes"}, {"x"})),
              IsError(Code::kInvalidArgument, HasSubstr("classes")));
  EXPECT_THAT(Match(model, ModelOf({"0", "1"}, {"z"})),
              IsError(Code::kInvalidArgument, HasSubstr("features")));
}

v1::JobSpec From(const v1::Model& model, v1::JobSpec spec) {
  const ScratchFolder folder;
  EXPECT_THAT(WriteModel(folder.Path("model"), model), IsOk());
  v1::DataFile& file = *spec.add_files();
  file.set_role(v1::DataFile::INITIAL_MODEL);
  file.set_content((std::ostringstream() << std::ifstream(folder.Path("model")).rdbuf()).str());
  return spec;
}

TEST(InitTest, TwoRunsOfGradientDescentEqualOneOfTwiceTheLength) {
  for (const char* set : {"", "l1: 0.01", "constraint { kind: L2_BALL size: 0.3 }"}) {
    const v1::Problem problem =
        ProblemFrom(std::string("loss { kind: LOGISTIC } l2: 0.1 no_intercept: true ") + set);
    const Table table = RandomTable(problem.loss(), {.classes = 3, .density = 0.5}, 1);
    for (const char* local : {"", "local_steps: 5"}) {
      const auto job = [&](const std::string& steps) {
        return LibsvmJob(
            table.Libsvm(), problem,
            MethodFrom("kind: GD step_size: 0.2 output: LAST steps: " + steps + local));
      };
      const v1::Model resumed =
          Must(TestCluster().Train(From(Must(TestCluster().Train(job("10 "))), job("10 "))));
      EXPECT_LT(Difference(PointOf(resumed, table),
                           PointOf(Must(TestCluster().Train(job("20 "))), table)),
                1e-12)
          << set << local;
      EXPECT_FALSE(resumed.status().has_bound());
    }
  }
}

TEST(InitTest, AutoHasNothingLeftToDoFromItsOwnModel) {
  const v1::Problem problem = ProblemFrom("loss { kind: LOGISTIC }");
  const v1::JobSpec spec = JobFor(RandomTable(problem.loss(), {.rows = 3000}, 2), problem);
  const v1::Model model = Must(TestCluster().Train(spec));
  const v1::JobStatus again = Must(TestCluster().Train(From(model, spec))).status();
  EXPECT_GT(model.status().steps(), 0);
  EXPECT_EQ(again.steps(), 0);
  EXPECT_NEAR(again.objective(), model.status().objective(), 1e-12);
}

}  // namespace
}  // namespace talweg::reference
