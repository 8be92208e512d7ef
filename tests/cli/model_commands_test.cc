#include <fmt/core.h>

#include <cmath>

#include "tests/cli/cli_test.h"

namespace talweg {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

using PredictTest = CliTest;
using EvalTest = CliTest;
using ShowTest = CliTest;

constexpr const char* kExactFit = "--loss squared --l2 0 --tol 1e-12";

TEST_F(PredictTest, AnIndexMeansTheSameInEveryFile) {
  Train("5 0:1\n7 1:1\n0\n", kExactFit);
  EXPECT_NEAR(std::stod(Predict("0 1:1").at(0).at(0)), 7, 1e-4);
}

TEST_F(PredictTest, MatchesColumnsByName) {
  Train("y,a,b\n0,0,0\n1,1,0\n10,0,1\n", fmt::format("--label y {}", kExactFit));
  EXPECT_NEAR(std::stod(Predict("id,b,a\nk7,1,2\n").at(0).at(0)), 12, 1e-4);
  options.input = "id,a\nk7,1\n";
  EXPECT_THAT(Shell("talweg predict model -"), FailsWith(2, HasSubstr("'b'")));
}

TEST_F(PredictTest, AnswersInTheUsersLabels) {
  const Json weights = Train("+1 1:1\n-1 1:-1\n").at("weights");
  for (const auto& [no, yes] : {std::pair("-1", "1"), {"0", "1"}, {"1", "2"}, {"no", "yes"}}) {
    const std::string rows = fmt::format("{} 1:1\n{} 1:-1\n", yes, no);
    EXPECT_EQ(Train(rows).at("weights"), weights);
    EXPECT_THAT(Predict(rows), ElementsAre(ElementsAre(yes, StartsWith("0.6")),
                                           ElementsAre(no, StartsWith("0.3"))));
  }
  EXPECT_EQ(Train("1 1:1\n+1 1:2\n1.0 1:3\n0 1:-1\n").at("classes"), Json({"0", "1"}));
}

TEST_F(PredictTest, HasTheColumnsOfItsLoss) {
  const auto header = [&](const std::string& rows, const std::string& flags) {
    Train(rows, flags);
    return Lines(Output("talweg predict model data")).at(0);
  };
  EXPECT_EQ(header("0 1:1\n1 2:1\n", "--loss logistic"), "prediction,probability");
  EXPECT_EQ(header("0 1:1\n1 2:1\n", "--loss hinge"), "prediction");
  EXPECT_EQ(header("b 1:1\na 2:1\nc 3:1\n", ""),
            "prediction,probability_a,probability_b,probability_c");
  EXPECT_EQ(Output("talweg predict model /dev/null"),
            "prediction,probability_a,probability_b,probability_c\n");
}

TEST_F(PredictTest, GivesTheSoftmaxOfTheShownWeights) {
  const Json model = Train("b 1:1\na 2:1\nc 1:-1 2:1\n");
  std::vector<double> odds;
  for (int k = 0; k < 3; ++k) {
    const std::vector<double> w = model.at("weights")[k];
    odds.push_back(std::exp(3 * w[0] - w[1] + model.at("intercept")[k].get<double>()));
  }
  const std::vector<std::string> row = Predict("a 1:3 2:-1\n").at(0);
  EXPECT_EQ(row.at(0), "b");
  for (int k = 0; k < 3; ++k) {
    EXPECT_NEAR(std::stod(row.at(1 + k)), odds[k] / (odds[0] + odds[1] + odds[2]), 1e-12);
  }
}

TEST_F(PredictTest, AddsTheOffsetToAPoissonScore) {
  Train("y,x,o\n2,0,0\n6,1,0\n", "--label y --offset o --loss poisson --l2 0 --tol 1e-12");
  EXPECT_NEAR(std::stod(Predict("x,o\n1,1\n").at(0).at(0)), 6 * std::exp(1), 1e-3);
}

TEST_F(PredictTest, CountsUnseenFeaturesInANotice) {
  Train("1 1:1 5:1\n0 2:1\n");
  options.input = "1 1:1\n1 1:1 9:4\n";
  const ProcessResult result = Shell("talweg predict model - --format libsvm");
  EXPECT_EQ(Lines(result.out).at(1), Lines(result.out).at(2));
  EXPECT_THAT(result.err, ContainsRegex("1 value .*not seen.* 9"));
}

TEST_F(PredictTest, ClassNamesStayText) {
  Train("y,a,b,c,d\n=1+1,1,0,0,0\n\"p,\"\"q\"\"\nr\",0,1,0,0\n-2,0,0,1,0\n\u009B2J,0,0,0,1\n",
        "--label y --loss squared-hinge");
  EXPECT_EQ(Output("talweg predict model data"),
            "prediction\n'=1+1\n\"p,\"\"q\"\"\nr\"\n-2\n\\xC2\\x9B2J\n");
  EXPECT_THAT(Output("talweg show model"), AllOf(HasSubstr("=1+1"), Not(HasSubstr("\u009B"))));
  EXPECT_EQ(JsonOutput("talweg show model").at("classes").back(), "\u009B2J");
}

TEST_F(PredictTest, TinyWeightsComeBackBitForBit) {
  const Json model = Train("0\n1 1:3000000000\n", kExactFit);
  const double slope = model.at("weights")[0][0];
  const double intercept = model.at("intercept")[0];
  EXPECT_NEAR(slope, 1 / 3e9, 1e-15);
  const auto rows = Predict("0\n0 1:3000000000\n0 1:4294967296\n");
  EXPECT_NEAR(std::stod(rows.at(0).at(0)), 0, 1e-5);
  EXPECT_NEAR(std::stod(rows.at(1).at(0)), 1, 1e-5);
  EXPECT_EQ(std::stod(rows.at(2).at(0)), 0x1p32 * slope + intercept);
}

TEST_F(PredictTest, DoesNotDependOnTheLocale) {
  if (Shell("localedef -i de_DE -f UTF-8 ./de_DE.UTF-8").exit_code != 0) {
    GTEST_SKIP() << "localedef cannot build a German locale";
  }
  const auto outputs = [&] {
    const Json model = Train("1.5 1:0.25\n3 1:0.5\n", "--l2 0.5");
    return model.dump() +
           Output("talweg predict model data && talweg eval model data && talweg show model");
  };
  options.environment["LC_ALL"] = "C";
  const std::string plain = outputs();
  options.environment["LOCPATH"] = folder.path();
  options.environment["LC_ALL"] = "de_DE.UTF-8";
  ASSERT_EQ(Output("locale decimal_point"), ",\n");
  EXPECT_EQ(outputs(), plain);
}

TEST_F(PredictTest, WritesAFileWholeOrNotAtAll) {
  Train(OverlappingClasses(50'000));
  EXPECT_EQ(Output("talweg predict model data -o out.csv --threads 3"), "");
  const std::string predictions = folder.Read("out.csv");
  EXPECT_EQ(Lines(predictions).size(), 50'001);
  EXPECT_TRUE(predictions == Output("talweg predict model data --threads 1"));

  folder.Write("bad", "1 1:x\n");
  EXPECT_THAT(Shell("talweg predict model data bad -o out.csv"), FailsWith(2, HasSubstr("1:x")));
  EXPECT_TRUE(predictions == folder.Read("out.csv"));
  EXPECT_THAT(Shell("talweg predict model data -o model"),
              FailsWith(2, HasSubstr("would replace")));
}

TEST_F(PredictTest, AppendsToADescriptorThatIsNamedAsAFile) {
  Train("1 1:1\n0 1:-1\n");
  const std::string predictions = Output("talweg predict model data");
  Output("ln -s /dev/fd/3 link");
  for (const std::string output :
       {"/dev/stdout ", "/dev/stderr 2", "/dev/fd/3 3", "/proc/self/fd/3 3", "link 3"}) {
    folder.Write("all.csv", "earlier\n");
    Output("talweg predict model data -o " + output + ">> all.csv");
    EXPECT_EQ(folder.Read("all.csv"), "earlier\n" + predictions) << output;
  }
  EXPECT_THAT(Shell("talweg predict model data -o /dev/fd/3 3< all.csv"),
              FailsWith(2, HasSubstr("cannot write /dev/fd/3")));
}

TEST_F(PredictTest, LostOutputIsAnError) {
  Train(OverlappingClasses(50'000));
  for (const std::string command : {"predict model data", "eval model data", "show model",
                                    "show model --json", "train data -o model", "--help"}) {
    EXPECT_THAT(Shell("talweg " + command + " > /dev/full"), FailsWith(1, HasSubstr("No space")));
  }
  EXPECT_THAT(Shell("trap '' PIPE; (talweg predict model data; echo code $? >&2) | true").err,
              AllOf(HasSubstr("Broken pipe"), HasSubstr("code 1")));
}

TEST_F(EvalTest, AgreesWithTraining) {
  folder.Write("data", OverlappingClasses(500));
  const Json status = JsonOutput("talweg train data -o model --l2 0");
  const Json report = JsonOutput("talweg eval model data");
  EXPECT_THAT(Shell("talweg eval model data --label y"), FailsWith(2, HasSubstr("LIBSVM")));
  EXPECT_EQ(report.at("rows"), 500);
  EXPECT_NEAR(report.at("loss"), status.at("objective"), 1e-6);
  EXPECT_LT(report.at("loss"), report.at("constant").at("loss"));
  EXPECT_GT(report.at("accuracy"), report.at("constant").at("accuracy"));
  EXPECT_GT(report.at("auc"), report.at("constant").at("auc"));
  EXPECT_THAT(Output("talweg eval model data"), ContainsRegex("auc +0\\.[0-9]+ +0\\.5\n"));
}

TEST_F(EvalTest, FindsTheColumnsOfTrainingOrThoseNamed) {
  Train("y,x,c\n0,0,1\n2,1,1\n", fmt::format("--label y --weight c {}", kExactFit));
  folder.Write("test", "c,x,y,truth\n3,0,1,0\n1,1,2,2\n");
  const Json report = JsonOutput("talweg eval model test");
  EXPECT_NEAR(report.at("mae"), 0.75, 1e-5);
  EXPECT_NEAR(report.at("rmse"), std::sqrt(0.75), 1e-5);
  EXPECT_NEAR(report.at("constant").at("mae"), 0.25, 1e-12);
  EXPECT_NEAR(JsonOutput("talweg eval model test --label truth").at("mae"), 0, 1e-5);
  EXPECT_THAT(Shell("talweg eval model test --weight cc"), FailsWith(2, HasSubstr("'cc'")));

  options.input = "x,y\n0,1\n1,2\n";
  const ProcessResult unweighted = Shell("talweg eval model - --json");
  EXPECT_NEAR(Json::parse(unweighted.out).at("mae"), 0.5, 1e-5);
  EXPECT_THAT(unweighted.err, HasSubstr("weight 1"));
}

TEST_F(ShowTest, ListsTheLargestWeightsFirst) {
  const Json model = Train("1 7:1\n-3 18446744073709551615:1\n2 9:1\n0\n", kExactFit);
  EXPECT_EQ(model.at("loss"), "squared");
  EXPECT_EQ(model.at("classes"), Json::array());
  EXPECT_EQ(model.at("features"), Json({"7", "9", "18446744073709551615"}));
  EXPECT_THAT(
      Output("talweg show model --top 2"),
      ContainsRegex("\n18446744073709551615 +-[23][^\n]*\n9 [^\n]*\n\\(intercept\\).*1 more"));
}

TEST_F(ShowTest, PrintsALargeModelAsJson) {
  std::string rows;
  for (int j = 0; j < 30'000; ++j) rows += fmt::format("c{} {}:1\n", j % 3, j);
  const Json model = Train(rows);
  EXPECT_EQ(model.at("features").at(29'999), "29999");
  ASSERT_EQ(model.at("weights").size(), 3);
  EXPECT_LT(model.at("weights")[1].at(29'999), 0);
  EXPECT_GT(model.at("weights")[2].at(29'999), 0);
}

TEST_F(ShowTest, APatternMustMatchOneModel) {
  const Json model = Train("1 1:1\n0 1:-1\n");
  EXPECT_EQ(JsonOutput("talweg show 'mod*'"), model);
  Output("cp model model2");
  for (const std::string command : {"predict 'mod*' data", "train data -o new --init 'mod*'",
                                    "train data -o new --bounds 'mod*'"}) {
    EXPECT_THAT(Shell("talweg " + command), FailsWith(2, HasSubstr("mod* matches 2 files")));
  }
}

TEST_F(ShowTest, RefusesWhatIsNoModel) {
  Train("1 1:1\n0 1:-1\n");
  EXPECT_THAT(Shell("talweg predict data model"), FailsWith(2, HasSubstr("data is not a talweg")));
  EXPECT_THAT(Shell("head -c 60 model | talweg show -"), FailsWith(2, HasSubstr("cut off")));
  EXPECT_THAT(Shell("talweg show absent"), FailsWith(2, HasSubstr("absent: No such file")));
}

}  // namespace
}  // namespace talweg
