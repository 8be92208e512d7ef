#include <csignal>

#include "absl/strings/str_split.h"
#include "common/rpc/credentials.h"
#include "tests/operations/daemons.h"
#include "tests/support/status_matchers.h"

namespace talweg {
namespace {

using testing::HasSubstr;
using testing::Not;

class Tokens : public Daemons {
 protected:
  Secrets Stored() const { return Must(ReadSecrets(home.Path("talweg/server.credentials"), {})); }

  std::string CopyOf(const std::string& role) const {
    return home.Write("old-" + role, home.Read("talweg/" + role + ".credentials"));
  }
};

TEST_F(Tokens, AreReplacedOneRoleAtATime) {
  ASSERT_THAT(RunServer({"--init"}), ExitsWell());
  for (const std::string role : {"client", "worker"}) {
    Secrets before = Stored();
    ASSERT_THAT(RunServer({"--init", "--replace-token", role}), ExitsWith(0, "restarted"));
    Secrets after = Stored();
    const std::string token = after.extract(role + "-token").mapped();
    EXPECT_NE(token, before.extract(role + "-token").mapped());
    EXPECT_EQ(after, before);
    EXPECT_EQ(Must(ReadCredentials(home.Path("talweg/" + role + ".credentials"))).token, token);
  }
  // On a server's usual command line it would lock the peers out at every restart.
  EXPECT_THAT(RunServer({"--replace-token", "worker"}), ExitsWith(2, "--init"));
  EXPECT_THAT(RunServer({"--init", "--replace-token", "server"}), ExitsWith(2, "client,worker"));
}

TEST_F(Tokens, ThatWereReplacedLetNobodyInAfterARestart) {
  RestartServer();
  const std::string old_client = CopyOf("client");
  const std::string old_worker = CopyOf("worker");
  const auto worker = StartWorker({"--credentials", old_worker});
  worker->AwaitErrorLine("joined the server");
  const std::string job = SubmitRows({"--method", "sgd", "--steps", "1000000000"});

  ASSERT_THAT(RunServer({"--init", "--replace-token", "client", "--replace-token", "worker"}),
              ExitsWell());
  EXPECT_THAT(Talweg({"jobs", "--credentials", old_client}), ExitsWell());
  RestartServer();
  EXPECT_THAT(Talweg({"jobs", "--credentials", old_client}), ExitsWith(1, "the token is wrong"));
  worker->AwaitErrorLine("the token is wrong");
  EXPECT_EQ(Talweg({"workers", "--json"}).out, "[]\n");

  CopyOf("worker");
  worker->AwaitErrorLine("joined the server");
  EXPECT_THAT(Talweg({"cancel", job, "--json"}).out, HasSubstr(R"("state":"cancelled")"));
  ExpectToTrain();
}

TEST_F(Tokens, AndKeysStayOutOfEveryLog) {
  options.environment["GRPC_VERBOSITY"] = "debug";
  RestartServer();
  Secrets stored = Stored();
  const auto worker = StartWorker();
  const auto confused = StartWorker({"--credentials", "talweg/client.credentials"});
  confused->AwaitErrorLine("the token is a client's");

  std::string said;
  const auto note = [&](const ProcessResult& result, int exit_code) {
    EXPECT_EQ(result.exit_code, exit_code) << result;
    said += result.out + result.err;
  };
  note(Talweg({"wait", SubmitRows()}), 0);
  note(Talweg({"jobs", "--credentials", "talweg/worker.credentials"}), 1);
  note(Talweg({"jobs", "--credentials", "talweg/server.credentials"}), 1);
  Credentials damaged = Must(ReadCredentials(home.Path("talweg/client.credentials")));
  for (const char* ending : {"0", "\x01"}) {
    damaged.token += ending;
    ASSERT_THAT(WriteCredentials(home.Path("damaged"), damaged), IsOk());
    note(Talweg({"jobs", "--credentials", "damaged"}), 1);
  }
  const std::string whole = home.Read("talweg/server.credentials");
  home.Write("cut", whole.substr(0, whole.size() - 30));
  note(RunServer({"--credentials", "cut", "--state-dir", "other"}), 1);
  note(RunServer({"--init", "--tls-cert", "cut", "--tls-key", "cut"}), 1);
  note(RunServer({"--init"}), 0);
  for (Process* daemon : {worker.get(), confused.get(), server.get()}) {
    daemon->Signal(SIGTERM);
    note(daemon->Wait(), 0);
  }

  EXPECT_THAT(said, HasSubstr(".cc:")) << "gRPC's own log is missing";
  Words secrets = absl::StrSplit(stored["PRIVATE KEY"], '\n', absl::SkipEmpty());
  secrets.insert(secrets.end(), {stored["client-token"], stored["worker-token"]});
  for (const std::string& secret : secrets) EXPECT_THAT(said, Not(HasSubstr(secret.substr(0, 24))));
}

}  // namespace
}  // namespace talweg
