#include "tests/cli/cli_test.h"

namespace talweg {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class ModelChoiceTest : public CliTest {
 protected:
  ModelChoiceTest() { folder.Write("data", OverlappingClasses(200)); }
};

TEST_F(ModelChoiceTest, AListPrintsThePathAndSavesTheBest) {
  EXPECT_THAT(
      Output("talweg train data -o model --l2 0.001,100,1"),
      AllOf(HasSubstr("40 rows held out"), HasSubstr("fitted to all 200"), HasSubstr("<- best")));
  EXPECT_EQ(JsonOutput("talweg show model").at("l2"), 0.001);
  const Json validation =
      JsonOutput("talweg train data -o model --l2 0.001,100,1 --validate 25%").at("validation");
  EXPECT_EQ(validation.at("rows"), 50);
  EXPECT_EQ(validation.at("path").size(), 3);
  EXPECT_EQ(validation.at("path").at(0).at("l2"), 100);
  EXPECT_EQ(validation.at("loss"), validation.at("path").at(2).at("loss"));
  EXPECT_TRUE(JsonOutput("talweg train data -o model").at("validation").is_null());
}

TEST_F(ModelChoiceTest, AFileGetsTheMetricsOfEval) {
  folder.Write("held", "1 1:0.9 2:0.1 7:1\n-1 1:0.6 2:0.5\n1 1:0.2 2:0.4\n");
  const Json validation = JsonOutput("talweg train data -o model --validate held").at("validation");
  const Json evaluation = JsonOutput("talweg eval model held");
  for (const char* key : {"rows", "loss", "accuracy", "auc"})
    EXPECT_EQ(validation.at(key), evaluation.at(key));
}

TEST_F(ModelChoiceTest, InitMatchesColumnsOfAnotherFileAndMayReplaceItsModel) {
  Train("y,a,b\n0,0,0\n1,1,0\n10,0,1\n", "--label y --loss squared --l2 0");
  const Json model =
      Train("b,c,y,a\n1,5,2,0\n0,1,3,1\n",
            "--label y --loss squared --init model --method gd --steps 1 --step-size 1e-12");
  ASSERT_EQ(model.at("features"), Json({"b", "c", "a"}));
  EXPECT_NEAR(model.at("weights").at(0).at(0), 10, 1e-5);
  EXPECT_NEAR(model.at("weights").at(0).at(1), 0, 1e-5);
  EXPECT_NEAR(model.at("weights").at(0).at(2), 1, 1e-5);
}

TEST_F(ModelChoiceTest, RefusesWhatCannotApply) {
  folder.Write("held", "1 1:x\n");
  for (const auto& [flags, message] : std::vector<std::pair<std::string, std::string>>{
           {"--validate 5", "between 0 and 1"},
           {"--validate absent", "absent"},
           {"--validate held", "held"},
           {"--validate data --folds 3", "exclude each other"},
           {"--folds 1", "--folds"},
           {"--folds 101", "at most 100"},
           {"--l2 1,,2", "not a number"},
           {"--l1 1,-2", "--l1"},
           {"--l1 auto --l2 auto", "only one"},
           {"--init data", "not a talweg model"}}) {
    EXPECT_THAT(Shell("talweg train data -o model " + flags), FailsWith(2, HasSubstr(message)))
        << flags;
  }
  EXPECT_THAT(Shell("talweg train data -o held --validate held"),
              FailsWith(2, HasSubstr("would replace")));
}

}  // namespace
}  // namespace talweg
