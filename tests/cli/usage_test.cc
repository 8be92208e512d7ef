#include <filesystem>

#include "tests/cli/cli_test.h"

namespace talweg {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class UsageTest : public CliTest {
 protected:
  UsageTest() { folder.Write("data", OverlappingClasses(20)); }

  void ExpectRefusal(const std::string& flags, const std::string& cause) {
    EXPECT_THAT(Shell("talweg train data -o model " + flags), FailsWith(2, HasSubstr(cause)))
        << flags;
    EXPECT_FALSE(std::filesystem::exists(folder.Path("model")));
  }
};

TEST_F(UsageTest, StandardInputCanBeNamedOnce) {
  for (const std::string command :
       {"train - - -o model", "train - --bounds - -o model", "train - --validate - -o model",
        "train data --init - --bounds - -o model", "predict - -", "eval - /dev/stdin"}) {
    EXPECT_THAT(Shell("talweg " + command), FailsWith(2, HasSubstr("named twice"))) << command;
  }
}

TEST_F(UsageTest, EachCommandHasHelpWithAnExample) {
  const std::string overview = Output("talweg --help");
  for (const std::string command :
       {"train", "submit", "status", "watch", "wait", "weights", "model", "cancel", "delete",
        "jobs", "workers", "predict", "eval", "show", "dashboard"}) {
    EXPECT_THAT(overview, HasSubstr("\n  " + command + " "));
    EXPECT_THAT(Output("talweg " + command + " --help"),
                HasSubstr("Example:\n  talweg " + command));
  }
}

TEST_F(UsageTest, EachProgramTellsItsVersion) {
  for (const std::string program : {"talweg", "talweg-server", "talweg-worker"}) {
    EXPECT_THAT(Output(program + " --version"),
                testing::MatchesRegex(program + " [0-9]+\\.[0-9]+\\.[0-9]+\n"));
  }
}

TEST_F(UsageTest, NamesWhatIsMissingOrMisspelt) {
  EXPECT_THAT(Shell("talweg"), FailsWith(2, HasSubstr("Usage")));
  EXPECT_THAT(Shell("talweg trian data -o model"), FailsWith(2, HasSubstr("command 'trian'")));
  EXPECT_THAT(Shell("talweg train data"), FailsWith(2, HasSubstr("required")));
  EXPECT_THAT(Shell("talweg predict model"), FailsWith(2, HasSubstr("DATA")));
  EXPECT_THAT(Shell("talweg --json show model"), FailsWith(2, HasSubstr("follow the command")));
  ExpectRefusal("--step-sise 1", "--step-sise");
  ExpectRefusal("absent.svm", "absent.svm");
}

TEST_F(UsageTest, RefusesValuesThatAreNotWhatTheySeem) {
  for (const std::string flag : {"--l2 nan",
                                 "--l2 0,1",
                                 "--l2 -1",
                                 "--l2 ''",
                                 "--l1 1e999",
                                 "--seed -1",
                                 "--seed 0x10",
                                 "--seed 1e30",
                                 "--shards 0",
                                 "--shards 4294967297",
                                 "--threads 0",
                                 "--workers 1.5",
                                 "--loss huber",
                                 "--loss quantile:x",
                                 "--constraint box:1",
                                 "--constraint box:2,1",
                                 "--constraint l2-ball",
                                 "--time-limit soon",
                                 "--format arff",
                                 "--name \xFF",
                                 "--constraint nonneg --constraint simplex"}) {
    ExpectRefusal(flag, flag.substr(0, flag.find(' ')));
  }
  ExpectRefusal("--loss log", "logistic, hinge, squared-hinge");
}

TEST_F(UsageTest, RefusesFlagsThatCannotApply) {
  ExpectRefusal("--step-size 0.1", "--step-size");
  ExpectRefusal("--method sgd --tol 0.1", "--tol");
  ExpectRefusal("--insecure", "--insecure");
  ExpectRefusal("--credentials data", "--credentials");
}

TEST_F(UsageTest, KeepsControlCharactersOffTheTerminal) {
  EXPECT_THAT(Shell("talweg train data -o model '--\x1B[2J'"),
              FailsWith(2, AllOf(HasSubstr("\\x1B[2J"), Not(HasSubstr("\x1B")))));
}

TEST_F(UsageTest, FilesMayBeNamedLikeCommands) {
  Output("cp data train && talweg train train -o weights && talweg eval weights train");
}

}  // namespace
}  // namespace talweg
