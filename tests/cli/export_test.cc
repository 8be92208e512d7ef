#include <fmt/format.h>

#include <string>
#include <vector>

#include "common/base/random.h"
#include "tests/cli/cli_test.h"

namespace talweg {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;
using ExportTest = CliTest;

// With gaps among the indices, and labels that follow the features.
std::string Rows(int classes) {
  Random random(classes);
  std::string text;
  for (int i = 0; i < 200; ++i) {
    const double a = random.Uniform();
    const double b = random.Uniform();
    const auto label = static_cast<int>((a + random.Uniform()) / 2 * classes);
    text += fmt::format("{} 2:{:.3f} 7:{:.3f}\n", 3 * label - 1, a, b);
  }
  return text;
}

TEST_F(ExportTest, LiblinearPredictsTheSame) {
  if (Shell("command -v liblinear-predict").exit_code != 0) GTEST_SKIP() << "needs liblinear-tools";
  for (const auto& [classes, loss] : {std::pair(2, "logistic"), std::pair(4, "logistic"),
                                      std::pair(3, "squared-hinge"), std::pair(5, "squared")}) {
    Train(Rows(classes), fmt::format("--loss {}", loss));
    const auto ours = Predict(Rows(classes) + "2 1:5 2:1 9:100\n");
    Output("talweg export model --format liblinear -o exported");
    Output("liblinear-predict new exported theirs");
    const std::vector<std::string> theirs = Lines(folder.Read("theirs"));
    ASSERT_EQ(theirs.size(), ours.size());
    for (size_t i = 0; i < ours.size(); ++i) {
      ASSERT_NEAR(std::stod(theirs[i]), std::stod(ours[i][0]), 1e-4) << loss << ", row " << i;
    }
  }
}

TEST_F(ExportTest, NumbersTheColumnsOfATableForLiblinear) {
  Train("b,y,blank,skip,a\n1,2,,9,0\n0,5,,8,1\n2,1,,7,3\n",
        "--label y --ignore skip --loss squared");
  const auto ours = Predict("a,b\n10,-4\n");
  EXPECT_THAT(Shell("talweg export model --format liblinear -o exported").err,
              HasSubstr("from 1 for 'b' to 2 for 'a'"));
  if (Shell("command -v liblinear-predict").exit_code != 0) GTEST_SKIP() << "needs liblinear-tools";
  folder.Write("new", "0 1:-4 2:10\n");
  Output("liblinear-predict new exported theirs");
  EXPECT_NEAR(std::stod(folder.Read("theirs")), std::stod(ours.at(0).at(0)), 1e-4);
}

TEST_F(ExportTest, RefusesWhatLiblinearCannotHold) {
  const auto expect_refusal = [&](const char* rows, const char* flags, const char* cause) {
    Train(rows, flags);
    EXPECT_THAT(Shell("talweg export model --format liblinear"), FailsWith(2, HasSubstr(cause)));
  };
  expect_refusal("no 1:1\nyes 1:2\n", "", "the class 'no'");
  expect_refusal("0 0:1\n1 1:2\n", "", "the index 0");
  expect_refusal("0 1:1\n1 99999999999:2\n", "", "as high as 99999999999");
  expect_refusal("1 1:1\n3 1:2\n", "--loss poisson", "Poisson");
  expect_refusal("y,x,c\n0,1,a\n1,2,b\n", "--label y", "categories");
  expect_refusal("y,x\n0,1\n1,NA\n", "--label y", "missing values");
  expect_refusal("y,x,o\n0,1,1\n1,2,0\n", "--label y --offset o", "an offset");
}

TEST_F(ExportTest, WritesEveryWeightAsCsv) {
  const Json model = Train("y,=x,c\n1,2,\"b,c\"\n3,5,a\n", "--label y --loss squared");
  const std::vector<std::string> lines = Lines(Output("talweg export model"));
  ASSERT_THAT(lines, ElementsAre("feature,weight", StartsWith("(intercept),"), StartsWith("'=x,"),
                                 StartsWith("c=a,"), StartsWith("\"c=b,c\",")));
  const auto weight = [&](size_t i) { return std::stod(lines[i].substr(lines[i].rfind(',') + 1)); };
  EXPECT_EQ(weight(1), model["intercept"][0]);
  EXPECT_EQ(weight(2), model["weights"][0][0]);
  EXPECT_THAT(Shell("talweg export model -o model"), FailsWith(2, HasSubstr("would replace")));

  Train("a 1:1\nb 2:1\nc 3:1\n");
  EXPECT_THAT(Output("talweg export model"), StartsWith("feature,weight_a,weight_b,weight_c\n"));
}

}  // namespace
}  // namespace talweg
