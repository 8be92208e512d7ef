#include "tests/operations/daemons.h"

#include <csignal>

namespace talweg {
namespace {

Words Joined(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

Daemons::Daemons()
    : options{.environment = {{"XDG_STATE_HOME", home.path()}}, .folder = home.path()} {
  home.Write("rows.svm", "1 1:1 2:0.5\n0 1:-1\n1 2:2\n0 1:-2 2:1\n1 1:-1\n");
}

void Daemons::RestartServer(const Words& flags) {
  LaunchServer(flags);
  AwaitServer();
}

void Daemons::LaunchServer(const Words& flags) {
  if (server) {
    server->Signal(SIGTERM);
    EXPECT_THAT(server->Wait(), ExitsWell());
  }
  server = std::make_unique<Process>(Joined({TALWEG_SERVER_PROGRAM, "--listen", address}, flags),
                                     options);
}

void Daemons::AwaitServer() {
  const std::string line = server->AwaitErrorLine("info: listening on");
  address = line.substr(line.rfind(' ') + 1);
}

ProcessResult Daemons::RunServer(const Words& flags) const {
  return RunProcess(Joined({TALWEG_SERVER_PROGRAM, "--listen", "127.0.0.1:0"}, flags), options);
}

std::unique_ptr<Process> Daemons::StartWorker(const Words& flags) const {
  return std::make_unique<Process>(
      Joined({TALWEG_WORKER_PROGRAM, "--server", address, "--threads", "1"}, flags), options);
}

ProcessResult Daemons::Talweg(const Words& arguments) const {
  return RunProcess(Joined(Joined({TALWEG_CLIENT_PROGRAM}, arguments), {"--server", address}),
                    options);
}

std::string Daemons::SubmitRows(const Words& flags) const {
  const ProcessResult result = Talweg(Joined({"submit", "rows.svm"}, flags));
  EXPECT_THAT(result, ExitsWell());
  return result.out.substr(0, result.out.find('\n'));
}

void Daemons::ExpectToTrain() const { EXPECT_THAT(Talweg({"wait", SubmitRows()}), ExitsWell()); }

}  // namespace talweg
