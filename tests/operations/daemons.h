#pragma once

#include <gmock/gmock.h>

#include <memory>
#include <string>
#include <vector>

#include "tests/support/process.h"
#include "tests/support/scratch_folder.h"

namespace talweg {

using Words = std::vector<std::string>;

// The programs as an operator runs them, in a scratch folder. The state directory is talweg/.
class Daemons : public testing::Test {
 protected:
  Daemons();

  // Starts `server`, after ending the last one. It keeps its port, which is on loopback.
  void RestartServer(const Words& flags = {});
  // The two halves of that, for a test that reads the log in between.
  void LaunchServer(const Words& flags);
  void AwaitServer();
  // Runs talweg-server to its end.
  ProcessResult RunServer(const Words& flags) const;
  std::unique_ptr<Process> StartWorker(const Words& flags = {}) const;
  ProcessResult Talweg(const Words& arguments) const;
  // Submits a few rows and returns the job's id.
  std::string SubmitRows(const Words& flags = {}) const;
  void ExpectToTrain() const;

  const ScratchFolder home;
  ProcessOptions options;
  std::string address = "127.0.0.1:0";
  std::unique_ptr<Process> server;
};

MATCHER_P2(ExitsWith, code, text, "") {
  return arg.exit_code == code && arg.err.find(text) != std::string::npos;
}

MATCHER(ExitsWell, "") { return arg.exit_code == 0; }

}  // namespace talweg
