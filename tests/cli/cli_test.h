#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "tests/support/process.h"
#include "tests/support/scratch_folder.h"

namespace talweg {

using Json = nlohmann::json;

// Runs the real programs in a folder of their own. A command is a line for the shell.
class CliTest : public testing::Test {
 protected:
  CliTest();

  ProcessResult Shell(const std::string& command) const;
  Process Start(const std::string& command) const;

  // The standard output of a command that must succeed.
  std::string Output(const std::string& command) const;
  Json JsonOutput(const std::string& command) const;

  // Trains "model" on a file "data" with these rows, and returns what `show --json` prints.
  Json Train(const std::string& rows, const std::string& flags = "") const;
  // The cells of what "model" predicts for these rows, without the header.
  std::vector<std::vector<std::string>> Predict(const std::string& rows) const;

  ScratchFolder folder;
  ProcessOptions options;
};

// Two classes that overlap, in LIBSVM.
std::string OverlappingClasses(int rows);
std::vector<std::string> Lines(const std::string& text);

// Matches a run that ends with this code, no result, and a message that satisfies `message`.
MATCHER_P2(FailsWith, exit_code, message, "") {
  return arg.exit_code == exit_code && arg.out.empty() && testing::Value(arg.err, message);
}

}  // namespace talweg
