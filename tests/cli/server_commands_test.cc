#include <csignal>
#include <regex>

#include "tests/cli/cli_test.h"

namespace talweg {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kEndless = "--method sgd --steps 1e12";

class ServerCommandsTest : public CliTest {
 protected:
  ServerCommandsTest() {
    const std::string line = server.AwaitErrorLine("listening on");
    std::smatch address;
    if (!std::regex_search(line, address, std::regex(R"(127\.0\.0\.1:\d+)"))) {
      throw std::runtime_error(line);
    }
    options.environment["TALWEG_SERVER"] = address.str();
    folder.Write("data", OverlappingClasses(200));
  }

  Process StartWorker() const { return Start("talweg-worker --threads 1"); }

  std::string Submit(const std::string& flags = "") const {
    const std::vector<std::string> lines = Lines(Output("talweg submit data " + flags));
    EXPECT_EQ(lines.size(), 1);
    return lines.at(0);
  }

  Process server = Start("talweg-server --listen 127.0.0.1:0");
};

TEST_F(ServerCommandsTest, AJobWaitsForAWorkerAndEndsInTheEmbeddedModel) {
  EXPECT_EQ(JsonOutput("talweg workers"), Json::array());
  const std::string job = Submit("--name first");
  Process wait = Start("talweg wait --json " + job);
  wait.AwaitErrorLine("worker");
  EXPECT_TRUE(JsonOutput("talweg status " + job).at("gap").is_null());
  EXPECT_THAT(Shell("talweg model -o fetched " + job), FailsWith(1, HasSubstr("talweg: ")));

  const Process worker = StartWorker();
  const ProcessResult waited = wait.Wait();
  EXPECT_EQ(waited.exit_code, 0) << waited;
  const Json status = Json::parse(waited.out);
  EXPECT_EQ(status.at("state"), "succeeded");
  EXPECT_EQ(JsonOutput("talweg status " + job), status);
  EXPECT_EQ(JsonOutput("talweg jobs"), Json::array({status}));
  EXPECT_THAT(Output("talweg jobs"), AllOf(HasSubstr(job), HasSubstr("first")));
  EXPECT_EQ(JsonOutput("talweg workers").at(0).at("threads"), 1);
  EXPECT_EQ(Lines(Output("talweg workers")).size(), 2);

  Output("talweg model -o fetched " + job);
  Output("TALWEG_SERVER= talweg train data -o embedded --name first");
  EXPECT_EQ(folder.Read("fetched"), folder.Read("embedded"));

  EXPECT_EQ(Output("talweg delete " + job), "");
  EXPECT_THAT(Shell("talweg status " + job), FailsWith(1, HasSubstr(job)));
}

TEST_F(ServerCommandsTest, ARunningJobCanBeWatchedPolledAndCancelled) {
  const Process worker = StartWorker();
  const std::string job = Submit(kEndless);
  Process text = Start("talweg watch " + job);
  Process json = Start("talweg watch --json " + job);
  text.AwaitOutputLine(" steps");
  json.AwaitOutputLine("running");

  const Json average = JsonOutput("talweg weights " + job);
  EXPECT_EQ(average.at("features"), Json({"1", "2"}));
  EXPECT_EQ(JsonOutput("talweg weights --last " + job).at("weights").at(0).size(), 2);
  EXPECT_THAT(Output("talweg weights " + job), HasSubstr("(intercept)"));

  EXPECT_EQ(JsonOutput("talweg cancel " + job).at("state"), "cancelled");
  EXPECT_EQ(text.Wait().exit_code, 1);
  EXPECT_THAT(Lines(text.Wait().out).back(), HasSubstr("cancelled"));
  EXPECT_EQ(Json::parse(Lines(json.Wait().out).back()).at("state"), "cancelled");
  EXPECT_THAT(Shell("talweg wait " + job), FailsWith(1, HasSubstr("cancelled")));
}

TEST_F(ServerCommandsTest, WaitExitsAsTrainWould) {
  const Process worker = StartWorker();
  EXPECT_EQ(Shell("talweg wait " + Submit(kEndless + std::string(" --time-limit 0.05"))).exit_code,
            3);
  folder.Write("data", "1 1:1\n0 1:oops\n");
  EXPECT_THAT(Shell("talweg wait " + Submit()), FailsWith(2, HasSubstr("1:oops")));
}

TEST_F(ServerCommandsTest, TrainShowsItsUploadAndLeavesItsJobOnTheServer) {
  const Process worker = StartWorker();
  options.terminal_columns = 80;
  const ProcessResult result = Shell("talweg train data -o model --json");
  EXPECT_THAT(result.err, HasSubstr("uploading ["));
  EXPECT_EQ(JsonOutput("talweg jobs"), Json::array({Json::parse(result.out)}));
  EXPECT_EQ(JsonOutput("talweg eval model data").at("rows"), 200);
}

TEST_F(ServerCommandsTest, InterruptingTrainCancelsItsJob) {
  Process train = Start("talweg train data -o model");
  train.AwaitErrorLine("submitted job");
  train.Signal(SIGINT);
  EXPECT_EQ(train.Wait().exit_code, 128 + SIGINT);
  EXPECT_EQ(JsonOutput("talweg jobs").at(0).at("state"), "cancelled");
}

TEST_F(ServerCommandsTest, RefusesBadFlagsBeforeSubmitting) {
  EXPECT_THAT(Shell("talweg train data -o model --workers 2"),
              FailsWith(2, HasSubstr("--workers")));
  EXPECT_THAT(Shell("talweg submit data --steps 5"), FailsWith(2, HasSubstr("--steps")));
  EXPECT_EQ(JsonOutput("talweg jobs"), Json::array());
}

TEST_F(ServerCommandsTest, RefusedCredentialsAreAFailure) {
  EXPECT_THAT(Shell("talweg train data -o model --credentials state/talweg/worker.credentials"),
              FailsWith(1, HasSubstr("credentials")));
}

TEST_F(ServerCommandsTest, AJobsNameStaysText) {
  const std::string job = Submit("--name 'a\x1B[2Jb'");
  for (const std::string& command : {"talweg status " + job, std::string("talweg jobs")}) {
    EXPECT_THAT(Output(command), AllOf(HasSubstr("a\\x1B[2Jb"), Not(HasSubstr("\x1B"))));
  }
}

TEST_F(ServerCommandsTest, ChoosesTheSameModelAsTheEmbeddedCluster) {
  const Process worker = StartWorker();
  folder.Write("held", OverlappingClasses(300));
  Output("talweg train data -o first");
  for (const std::string flags :
       {"--validate held --l1 auto", "--folds 3 --l2 auto --standardize"}) {
    const std::string job = Submit("--init first " + flags);
    EXPECT_GT(JsonOutput("talweg wait " + job).at("validation").at("path").size(), 3);
    Output("talweg model -o fetched " + job);
    Output("env -u TALWEG_SERVER talweg train data -o embedded --init first " + flags);
    EXPECT_EQ(Shell("cmp fetched embedded").exit_code, 0) << flags;
  }
}

}  // namespace
}  // namespace talweg
