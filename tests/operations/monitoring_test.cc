#include <httplib.h>

#include <chrono>
#include <csignal>
#include <map>

#include "absl/strings/str_split.h"
#include "common/base/version.h"
#include "common/rpc/address.h"
#include "tests/operations/daemons.h"
#include "tests/support/status_matchers.h"

namespace talweg {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Key;
using testing::Not;
using testing::StartsWith;

// By series: the name with its labels.
using Samples = std::map<std::string, double>;

class Monitoring : public Daemons {
 protected:
  Monitoring() {
    LaunchServer({"--metrics-listen", "127.0.0.1:0"});
    port = PortOf(*server);
    AwaitServer();
  }

  static Address PortOf(Process& daemon) {
    const std::string line = daemon.AwaitErrorLine("metrics on http://");
    const size_t start = line.find("//") + 2;
    return Must(ParseAddress(line.substr(start, line.rfind('/') - start)));
  }

  static Samples Scrape(const Address& from) {
    const httplib::Result answer = httplib::Client(from.host, from.port).Get("/metrics");
    if (!answer || answer->status != 200) throw std::runtime_error("the scrape failed");
    Samples samples;
    for (const std::string& line : Words(absl::StrSplit(answer->body, '\n', absl::SkipEmpty()))) {
      if (line.starts_with('#')) continue;
      const size_t space = line.rfind(' ');
      EXPECT_TRUE(samples.emplace(line.substr(0, space), std::stod(line.substr(space))).second);
    }
    return samples;
  }

  Samples AwaitPositive(const std::string& series) const {
    const auto end = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    while (std::chrono::steady_clock::now() < end) {
      if (Samples samples = Scrape(port); samples[series] > 0) return samples;
    }
    throw std::runtime_error(series + " stays at 0");
  }

  static ProcessResult Probe(const char* program, const Address& at) {
    return RunProcess({program, "--probe", at.ToString()});
  }

  Address port;
};

TEST_F(Monitoring, FollowsAJobAndForgetsItsSeries) {
  Samples idle = Scrape(port);
  EXPECT_EQ(idle.at("talweg_workers"), 0);
  EXPECT_EQ(idle.at(R"(talweg_jobs{state="failed"})"), 0);
  EXPECT_EQ(idle.at(std::string(R"(talweg_build_info{version=")") + Version() + "\"}"), 1);
  EXPECT_GT(idle.at("process_resident_memory_bytes"), 1e6);
  EXPECT_GT(idle.at("talweg_disk_size_bytes"), idle.at("talweg_disk_free_bytes"));
  EXPECT_EQ(idle.at("talweg_certificate_expiry_timestamp_seconds"), 253402300799);  // End of 9999.

  const auto worker = StartWorker({"--name", "w"});
  const std::string job =
      SubmitRows({"--method", "sgd", "--steps", "1000000000", "--shards", "3", "--name", "secret"});
  const std::string label = "{job_id=\"" + job + "\"}";
  const Samples busy = AwaitPositive("talweg_job_steps_total" + label);
  EXPECT_EQ(busy.at(R"(talweg_jobs{state="running"})"), 1);
  EXPECT_EQ(busy.at("talweg_workers"), 1);
  EXPECT_EQ(busy.at(R"(talweg_worker_shards{worker="1",name="w"})"), 3);
  EXPECT_GT(busy.at("talweg_job_rounds_total" + label), 0);
  EXPECT_THAT(busy, Not(Contains(Key(HasSubstr("secret")))));

  ASSERT_THAT(Talweg({"cancel", job}), ExitsWell());
  const Samples after = Scrape(port);
  EXPECT_EQ(after.at(R"(talweg_jobs{state="cancelled"})"), 1);
  EXPECT_EQ(after.at(R"(talweg_jobs{state="running"})"), 0);
  EXPECT_THAT(after, Not(Contains(Key(HasSubstr(job)))));
}

TEST_F(Monitoring, KeepsAWorkersNameAsText) {
  const auto quoting = StartWorker({"--name", "a\"} 1\nforged{x=\"\\"});
  quoting->AwaitErrorLine("joined the server");
  const auto wordy = StartWorker({"--name", std::string(255, 'x') + "é" + std::string(5000, 'x')});
  wordy->AwaitErrorLine("joined the server");
  const Samples samples = Scrape(port);
  EXPECT_THAT(samples,
              Contains(Key(HasSubstr(R"(threads{worker="1",name="a\"} 1\\x0Aforged{x=\"\\"})"))));
  for (const auto& [series, value] : samples) {
    EXPECT_THAT(series, testing::AnyOf(StartsWith("talweg_"), StartsWith("process_")));
    EXPECT_THAT(series, Not(HasSubstr("\xC3\""))) << "half a character";
    EXPECT_LT(series.size(), 400);
  }
}

TEST_F(Monitoring, AWorkerIsHealthyOnlyWhileItIsJoined) {
  const auto worker = StartWorker({"--metrics-listen", "127.0.0.1:0"});
  const Address own = PortOf(*worker);
  worker->AwaitErrorLine("joined the server");
  EXPECT_THAT(Probe(TALWEG_SERVER_PROGRAM, port), ExitsWell());
  EXPECT_THAT(Probe(TALWEG_WORKER_PROGRAM, own), ExitsWell());
  EXPECT_EQ(Scrape(own).at("talweg_worker_joined"), 1);

  server->Signal(SIGSTOP);
  EXPECT_THAT(Probe(TALWEG_SERVER_PROGRAM, port), ExitsWith(1, "nothing answers"));
  server->Signal(SIGKILL);
  worker->AwaitErrorLine("waiting to join");
  EXPECT_THAT(Probe(TALWEG_WORKER_PROGRAM, own), ExitsWith(1, "not joined"));
  EXPECT_EQ(Scrape(own).at("talweg_worker_joined"), 0);
}

TEST_F(Monitoring, NeedsAPortOfItsOwn) {
  EXPECT_THAT(RunServer({"--state-dir", "other", "--metrics-listen", port.ToString()}),
              ExitsWith(1, "cannot serve metrics on " + port.ToString()));
  EXPECT_THAT(RunServer({"--metrics-listen", "127.0.0.1"}), ExitsWith(2, "has no port"));
  EXPECT_THAT(RunServer({"--metrics-listen", ":9090"}), ExitsWith(2, "not an address"));
}

TEST_F(Monitoring, OutlivesOddRequests) {
  httplib::Client client(port.host, port.port);
  const auto status = [](const httplib::Result& answer) { return answer ? answer->status : 0; };
  EXPECT_EQ(status(client.Get("/")), 404);
  EXPECT_EQ(status(client.Post("/metrics")), 405);
  const httplib::Result ranges = client.Get("/healthz", {{"Range", "bytes=0-1,99999-100000"}});
  ASSERT_EQ(status(ranges), 200);
  EXPECT_EQ(ranges->body, "ok\n");
  client.Get("/" + std::string(20'000, 'x'));
  EXPECT_EQ(status(client.Get("/healthz")), 200);
  RestartServer();
}

TEST_F(Daemons, AWorkerCountsOnlyTheCoresThatItMayUse) {
  RestartServer();
  Process worker({"taskset", "--cpu-list", std::to_string(sched_getcpu()), TALWEG_WORKER_PROGRAM,
                  "--server", address},
                 options);
  EXPECT_THAT(worker.AwaitErrorLine("compute threads"), testing::EndsWith(": 1"));
}

}  // namespace
}  // namespace talweg
