// The server and its workers as real processes.

#include <fmt/core.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <set>

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "common/rpc/credentials.h"
#include "tests/cluster/jobs.h"
#include "tests/cluster/programs.h"
#include "tests/support/status_matchers.h"

namespace talweg {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// The local addresses, in the kernel's hexadecimal, on which a process listens.
std::vector<std::string> ListeningHosts(pid_t process) {
  const fs::path proc = fmt::format("/proc/{}", process);
  std::set<std::string> open;
  std::error_code gone;
  for (const auto& entry : fs::directory_iterator(proc / "fd")) {
    open.insert(fs::read_symlink(entry, gone));
  }
  std::vector<std::string> hosts;
  for (const char* table : {"net/tcp", "net/tcp6"}) {
    std::ifstream file(proc / table);
    for (std::string line; std::getline(file, line);) {
      const std::vector<std::string> cells = absl::StrSplit(line, ' ', absl::SkipEmpty());
      if (cells[3] == "0A" && open.contains("socket:[" + cells[9] + "]")) {
        hosts.push_back(cells[1].substr(0, cells[1].find(':')));
      }
    }
  }
  return hosts;
}

TEST_F(Programs, AWorkerWaitsForItsCredentialsAndItsServer) {
  const auto worker = StartWorker();
  worker->AwaitErrorLine("compute threads: 1");
  worker->AwaitErrorLine("worker.credentials: No such file");
  EXPECT_EQ(RunProcess({TALWEG_SERVER_PROGRAM, "--init"}, options).exit_code, 0);
  worker->AwaitErrorLine("connection refused");
  EXPECT_THAT(Connect()->Jobs(),
              IsError(absl::StatusCode::kUnavailable, HasSubstr("is talweg-server running")));

  auto server = StartServer();
  worker->AwaitErrorLine("joined the server");
  server->Signal(SIGKILL);
  server->Wait();
  worker->AwaitErrorLine("lost the server");
  home.Write("talweg/uploads/.left-behind", "1 1:1\n");

  server = StartServer();
  worker->AwaitErrorLine("joined the server");
  EXPECT_TRUE(fs::is_empty(home.Path("talweg/uploads")));
  const auto client = Connect();
  EXPECT_EQ(AwaitModel(*client, Submit(*client, SgdJob(10), NoisyRows(100))).status().steps(), 10);
}

TEST_F(Programs, ALostWorkerChangesNothing) {
  const auto server = StartServer();
  const auto client = Connect();
  const std::string rows = NoisyRows(1000);
  const v1::Model undisturbed = TrainEmbedded(SgdJob(20'000), rows);
  const auto survivor = StartWorker();
  survivor->AwaitErrorLine("joined the server");
  for (const int signal : {SIGKILL, SIGSTOP}) {
    const auto victim = StartWorker();
    victim->AwaitErrorLine("joined the server");
    const std::string job = Submit(*client, SgdJob(20'000), rows);
    AwaitSteps(*client, job, 1);
    victim->Signal(signal);
    EXPECT_EQ(Must(client->Status(job)).state(), v1::JobStatus::RUNNING);
    server->AwaitErrorLine("left");
    EXPECT_TRUE(SameBits(AwaitModel(*client, job), undisturbed));
  }
}

TEST_F(Programs, StopCleanlyInTheMiddleOfAJob) {
  for (const int signal : {SIGTERM, SIGINT}) {
    const auto server = StartServer();
    const auto first = StartWorker();
    const auto second = StartWorker();
    first->AwaitErrorLine("joined the server");
    second->AwaitErrorLine("joined the server");
    const auto client = Connect();
    AwaitSteps(*client, Submit(*client, EndlessJob(), NoisyRows(1000)), 1);
    for (Process* process : {first.get(), server.get(), second.get()}) {
      process->Signal(signal);
      const ProcessResult result = process->Wait();
      EXPECT_EQ(result.exit_code, 0) << result;
      for (const Role role : {Role::kClient, Role::kWorker}) {
        const fs::path file = CredentialsPath(home.Path("talweg"), role);
        EXPECT_THAT(result.err, Not(HasSubstr(Must(ReadCredentials(file)).token)));
      }
    }
  }
}

TEST_F(Programs, TwoServersShareNeitherAPortNorAStateDirectory) {
  const auto server = StartServer();
  const ProcessResult same_port = RunProcess(
      {TALWEG_SERVER_PROGRAM, "--listen", port.address(), "--state-dir", home.Path("other")});
  EXPECT_EQ(same_port.exit_code, 1);
  EXPECT_THAT(same_port.err, HasSubstr("cannot listen on " + port.address()));
  const ProcessResult same_state =
      RunProcess({TALWEG_SERVER_PROGRAM, "--listen", "127.0.0.1:0"}, options);
  EXPECT_EQ(same_state.exit_code, 1);
  EXPECT_THAT(same_state.err, HasSubstr("another talweg-server"));
}

TEST_F(Programs, AClientGivesUpOnASilentPort) {
  EXPECT_EQ(RunProcess({TALWEG_SERVER_PROGRAM, "--init"}, options).exit_code, 0);
  port.Listen();
  const ProcessResult result = RunProcess({TALWEG_CLIENT_PROGRAM, "jobs"}, options);
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, HasSubstr(port.address() + ": it does not answer"));
}

TEST_F(Programs, RefuseBadUsage) {
  EXPECT_EQ(RunProcess({TALWEG_SERVER_PROGRAM, "--listen", "no:port"}, options).exit_code, 2);
  EXPECT_EQ(RunProcess({TALWEG_SERVER_PROGRAM, "--init", "--insecure"}, options).exit_code, 2);
  EXPECT_EQ(RunProcess({TALWEG_WORKER_PROGRAM, "--threads", "0"}, options).exit_code, 2);
}

TEST_F(Programs, OnlyTheServerListensAndOnlyOnLoopback) {
  EXPECT_THAT(RunProcess({TALWEG_SERVER_PROGRAM, "--help"}).out, HasSubstr("127.0.0.1:7070"));
  const auto server = StartServer();
  const auto worker = StartWorker();
  worker->AwaitErrorLine("joined the server");
  EXPECT_THAT(ListeningHosts(server->id()), testing::ElementsAre(testing::EndsWith("0100007F")));
  EXPECT_THAT(ListeningHosts(worker->id()), testing::IsEmpty());
}

TEST_F(Programs, IgnoreProxies) {
  const Port proxy;
  proxy.Listen();
  for (const char* name : {"http_proxy", "https_proxy", "grpc_proxy"}) {
    options.environment[name] = "http://" + proxy.address();
  }
  options.environment["no_proxy"] = options.environment["no_grpc_proxy"] = "";
  const auto server = StartServer();
  const auto worker = StartWorker();
  const ProcessResult result =
      RunProcess({TALWEG_CLIENT_PROGRAM, "train", home.Write("rows.svm", NoisyRows(100)), "-o",
                  home.Path("model")},
                 options);
  EXPECT_EQ(result.exit_code, 0) << result;
  server->AwaitErrorLine("submitted");
  EXPECT_FALSE(proxy.WasDialled());
}

TEST_F(Programs, GrpcurlSubmitsAndQueriesAJob) {
  if (RunProcess({"sh", "-c", "command -v grpcurl"}).exit_code != 0) {
    GTEST_SKIP() << "grpcurl is not on PATH";
  }
  const auto server = StartServer();
  const auto worker = StartWorker();
  const std::string header = "authorization: Bearer " + Must(ReadCredentials(credentials())).token;
  const auto call = [&](const std::string& method, const std::string& request) {
    const ProcessResult result = RunProcess(
        {"grpcurl", "-cacert", credentials(), "-H", header, "-d", request, port.address(), method});
    EXPECT_EQ(result.exit_code, 0) << result;
    return result.out;
  };

  EXPECT_THAT(call("grpc.health.v1.Health/Check", "{}"), HasSubstr("\"SERVING\""));
  const std::string submitted = call(
      "talweg.v1.TrainingService/SubmitJob",
      R"({"name": "by hand", "method": {"kind": "SGD", "steps": 50}, "files": [{"content": ")" +
          absl::Base64Escape(NoisyRows(100)) + "\"}]}");
  const std::string job = Must(Connect()->Jobs()).at(0).job();
  EXPECT_THAT(submitted, HasSubstr(job));
  const std::string request = R"({"job": ")" + job + "\"}";
  EXPECT_THAT(call("talweg.v1.TrainingService/WatchJob", request), HasSubstr("SUCCEEDED"));
  EXPECT_THAT(call("talweg.v1.TrainingService/GetJob", request),
              AllOf(HasSubstr("by hand"), HasSubstr(R"("steps": "50")")));
  EXPECT_THAT(call("talweg.v1.TrainingService/GetModel", request), HasSubstr("weights"));
}

}  // namespace
}  // namespace talweg
