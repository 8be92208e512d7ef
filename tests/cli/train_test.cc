#include <fmt/core.h>

#include <csignal>
#include <filesystem>

#include "tests/cli/cli_test.h"

namespace talweg {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::Each;
using testing::HasSubstr;
using testing::Not;

using TrainTest = CliTest;

// The logistic weight of the rows `1 1:1` and `0 1:-1` under l2 = 1: the root of w (1 + e^w) = 1.
constexpr double kTwoRowWeight = 0.401058;

TEST_F(TrainTest, PrintsOneJsonObjectAndNothingElse) {
  folder.Write("data", OverlappingClasses(100));
  const ProcessResult result = Shell("talweg train data -o model --json --shards 3 --name 'é\"'");
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_EQ(result.err, "");
  const Json status = Json::parse(result.out);
  EXPECT_TRUE(status.at("job").is_string());
  EXPECT_EQ(status.at("name"), "é\"");
  EXPECT_EQ(status.at("state"), "succeeded");
  EXPECT_EQ(status.at("stop_reason"), "tolerance");
  EXPECT_LE(status.at("gap").get<double>(), 1e-4 * status.at("objective").get<double>());
  EXPECT_TRUE(status.at("bound").is_null());
  for (const char* key : {"steps", "rounds", "bytes", "load_seconds", "solve_seconds"}) {
    EXPECT_TRUE(status.at(key).is_number()) << key;
  }
  EXPECT_EQ(status.at("rows"), 100);
  EXPECT_EQ(status.at("features"), 2);
  EXPECT_EQ(status.at("shards"), 3);
}

TEST_F(TrainTest, PassesItsFlagsOn) {
  const Json model =
      Train(OverlappingClasses(100),
            "--loss huber:0.5 --l2 0.25 --l1 1e-3 --constraint box:-inf,0.01 --no-intercept "
            "--method sgd --steps 1e2 --batch all --step-size 0.5 --schedule inverse-sqrt "
            "--output last --seed 18446744073709551615 --time-limit 1h");
  EXPECT_EQ(model.at("loss"), "huber:0.5");
  EXPECT_EQ(model.at("l2"), 0.25);
  EXPECT_EQ(model.at("l1"), 1e-3);
  EXPECT_EQ(model.at("constraint"), "box:-inf,0.01");
  EXPECT_EQ(model.at("steps"), 100);
  EXPECT_EQ(model.at("intercept"), Json::parse("[0]"));
  EXPECT_EQ(model.at("weights")[0][0], 0.01);
}

TEST_F(TrainTest, TakesColumnsAndBoundsByName) {
  folder.Write("bounds.csv", "feature,lower,upper\nb,,0.5\n");
  const Json model = Train("id,y,a,b,c,d\nk,1,1,0,7,7\nl,1,0,1,8,8\nm,0,0,0,9,9\n",
                           "--label 2 --ignore id,c --ignore d --loss squared --l2 0 "
                           "--no-intercept --bounds bounds.csv --tol 1e-12");
  EXPECT_EQ(model.at("features"), Json({"a", "b"}));
  EXPECT_NEAR(model.at("weights")[0][0], 1, 1e-5);
  EXPECT_NEAR(model.at("weights")[0][1], 0.5, 1e-5);
}

TEST_F(TrainTest, WritesTheSameFileWhateverTheWorkersThreadsAndSource) {
  options.input = OverlappingClasses(1000);
  folder.Write("data", options.input);
  const std::string flags = " --method sgd --shards 4 --seed 5";
  Output("talweg train data -o one --threads 1" + flags);
  Output("talweg train - -o four --workers 4 --threads 3" + flags);
  EXPECT_EQ(folder.Read("one"), folder.Read("four"));
}

TEST_F(TrainTest, IgnoresSpacingAndLineEnds) {
  const Json clean = Train("1 1:2\n0 1:3\n");
  EXPECT_EQ(Train("1  1:2 \r\n\r\n0\t1:3"), clean);
  EXPECT_EQ(Predict("1  1:2 \r\n\r\n0\t1:3").size(), 2);
}

TEST_F(TrainTest, TheLastClassIsPositiveWhateverTheOrderOfRows) {
  for (const char* rows : {"2 1:1\n1 1:-1\n", "1 1:-1\n2 1:1\n"}) {
    const Json model = Train(rows, "--l2 1 --tol 1e-12");
    EXPECT_EQ(model.at("classes"), Json({"1", "2"}));
    EXPECT_NEAR(model.at("weights")[0][0], kTwoRowWeight, 2e-6);
    EXPECT_THAT(Output("talweg show model"), HasSubstr("2 (positive)"));
  }
}

TEST_F(TrainTest, JoinsFilesAndAllowsEmptyOnes) {
  folder.Write("a", "1 1:1\n");
  folder.Write("b", "0 1:-1\n");
  folder.Write("empty", "");
  Output("talweg train a b empty -o model --workers 3 --shards 3 --l2 1 --tol 1e-12");
  EXPECT_NEAR(JsonOutput("talweg show model").at("weights")[0][0], kTwoRowWeight, 2e-6);
  EXPECT_THAT(Shell("talweg train empty -o model"), FailsWith(2, HasSubstr("no rows")));
}

TEST_F(TrainTest, SkipsTheMarkersInAFolder) {
  folder.Write("table/part-0.csv", "y,x\n1,1\n0,-1\n");
  folder.Write("table/_SUCCESS", "done");
  folder.Write("table/.part-0.csv.crc", "\x01\x02");
  EXPECT_EQ(JsonOutput("talweg train table -o model --label y").at("rows"), 2);
}

TEST_F(TrainTest, BadInputNamesItsPlaceAndLeavesTheOldModel) {
  folder.Write("model", "precious");
  for (const std::string token : {"1:nan", "1:inf", "1:1e999", "1:", "1:2x", "1:0,25"}) {
    folder.Write("rows.svm", "0 1:1\n1 " + token + " 2:3\n");
    EXPECT_THAT(Shell("talweg train rows.svm -o model"),
                FailsWith(2, AllOf(ContainsRegex("rows.svm[:, a-z]+2"), HasSubstr(token))));
  }
  const ProcessResult result = Shell("talweg train rows.svm -o model --json");
  EXPECT_EQ(result.exit_code, 2);
  EXPECT_EQ(Json::parse(result.out).at("state"), "failed");
  EXPECT_EQ(folder.Read("model"), "precious");
}

TEST_F(TrainTest, RefusesAnOutputThatItCannotOrMustNotWrite) {
  const std::string rows = OverlappingClasses(10);
  folder.Write("parts/data", rows);
  Output("ln -s parts/data link");
  // Without the check, these would train for ever.
  const std::string train = "talweg train --method sgd --steps 1e12 ";
  for (const std::string path : {"absent/model", "parts", "link/model"}) {
    EXPECT_THAT(Shell(train + "link -o " + path), FailsWith(2, HasSubstr("cannot write " + path)));
  }
  for (const char* rest : {"parts/data -o link", "parts -o parts/data", "- -o link < parts/data"}) {
    EXPECT_THAT(Shell(train + rest), FailsWith(2, HasSubstr("would replace")));
  }
  EXPECT_EQ(folder.Read("parts/data"), rows);
}

TEST_F(TrainTest, AFailedWriteLeavesTheOldModel) {
  Train("1 1:1\n0 1:-1\n");
  const std::string before = folder.Read("model");
  std::string rows;
  for (int j = 0; j < 200; ++j) rows += fmt::format("{} {}:1\n", j % 2, j);
  folder.Write("data", rows);
  EXPECT_THAT(Shell("ulimit -f 2; talweg train data -o model"),
              FailsWith(1, HasSubstr("cannot write model: File too large")));
  EXPECT_EQ(folder.Read("model"), before);
  EXPECT_EQ(Output("ls -A"), "data\nmodel\n");
}

TEST_F(TrainTest, ExitsWith3AndWritesTheModelWhenTimeIsUp) {
  folder.Write("data", OverlappingClasses(100));
  const ProcessResult result =
      Shell("talweg train data -o model --method sgd --steps 1e12 --time-limit 50ms --json");
  EXPECT_EQ(result.exit_code, 3) << result;
  EXPECT_THAT(result.err, HasSubstr("time"));
  EXPECT_EQ(Json::parse(result.out).at("state"), "succeeded");
  EXPECT_EQ(Json::parse(result.out).at("stop_reason"), "time_limit");
  EXPECT_EQ(JsonOutput("talweg show model").at("features").size(), 2);
}

TEST_F(TrainTest, ShowsABarOnATerminalUntilInterrupted) {
  folder.Write("data", OverlappingClasses(100));
  options.terminal_columns = 70;
  Process train = Start("talweg train data -o model --method sgd --steps 1e12");
  const std::string bar = train.AwaitErrorLine("objective");
  EXPECT_THAT(bar, ContainsRegex("^training +\\[[# ]+\\] +0%  objective 0\\.[0-9]+"));
  EXPECT_LT(bar.size(), 70);
  train.Signal(SIGINT);
  EXPECT_THAT(train.Wait(), FailsWith(128 + SIGINT, HasSubstr("interrupted")));
  EXPECT_FALSE(std::filesystem::exists(folder.Path("model")));
}

TEST_F(TrainTest, KeepsTheBarOutOfTheResult) {
  folder.Write("data", OverlappingClasses(100));
  options.terminal_columns = 100;
  const ProcessResult result = Shell("talweg train data -o model");
  EXPECT_THAT(result.err, ContainsRegex("\\[#+\\] 100%  objective [0-9.]+  gap "));
  EXPECT_THAT(result.out, HasSubstr("succeeded"));
  EXPECT_THAT(result.out, Each(Not('\r')));
}

}  // namespace
}  // namespace talweg
