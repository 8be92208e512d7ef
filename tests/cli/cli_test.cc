#include "tests/cli/cli_test.h"

#include <fmt/core.h>

#include <cstdlib>
#include <stdexcept>

#include "absl/strings/str_split.h"
#include "common/base/random.h"

namespace talweg {

CliTest::CliTest()
    : options{.environment = {{"PATH", fmt::format("{}:{}", PROGRAMS, std::getenv("PATH"))},
                              {"XDG_STATE_HOME", folder.Path("state")}},
              .folder = folder.path()} {}

ProcessResult CliTest::Shell(const std::string& command) const {
  return RunProcess({"sh", "-c", command}, options);
}

Process CliTest::Start(const std::string& command) const {
  return Process({"sh", "-c", "exec " + command}, options);
}

std::string CliTest::Output(const std::string& command) const {
  const ProcessResult result = Shell(command);
  if (result.exit_code != 0)
    throw std::runtime_error(command + ": " + testing::PrintToString(result));
  return result.out;
}

Json CliTest::JsonOutput(const std::string& command) const {
  return Json::parse(Output(command + " --json"));
}

Json CliTest::Train(const std::string& rows, const std::string& flags) const {
  folder.Write("data", rows);
  Output("talweg train data -o model " + flags);
  return JsonOutput("talweg show model");
}

std::vector<std::vector<std::string>> CliTest::Predict(const std::string& rows) const {
  folder.Write("new", rows);
  const std::vector<std::string> lines = Lines(Output("talweg predict model new"));
  std::vector<std::vector<std::string>> cells;
  for (size_t i = 1; i < lines.size(); ++i) cells.push_back(absl::StrSplit(lines[i], ','));
  return cells;
}

std::string OverlappingClasses(int rows) {
  Random random(1);
  std::string text;
  for (int i = 0; i < rows; ++i) {
    const double a = random.Uniform();
    const double b = random.Uniform();
    text += fmt::format("{} 1:{:.3f} 2:{:.3f}\n", a - b + random.Uniform() > 0.5 ? 1 : -1, a, b);
  }
  return text;
}

std::vector<std::string> Lines(const std::string& text) {
  return absl::StrSplit(text, '\n', absl::SkipEmpty());
}

}  // namespace talweg
