// The rate of bare round trips on one gRPC stream between two processes, on the same kind of
// channel that workers use. No method with synchronous steps can step faster.

#include <grpcpp/channel.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>

#include "common/base/status.h"
#include "common/rpc/channel.h"
#include "server/access/access.h"
#include "talweg/internal/worker_service.grpc.pb.h"

namespace talweg {
namespace {

using internal::Frame;
using Seconds = std::chrono::duration<double>;

constexpr size_t kMessageBytes = 64;
constexpr Seconds kWarmUp(0.2);
constexpr Seconds kMeasured(2);

struct Ports {
  int tls = 0;
  int insecure = 0;
};

class Echo final : public internal::WorkerService::Service {
  grpc::Status Work(grpc::ServerContext*, grpc::ServerReaderWriter<Frame, Frame>* stream) override {
    for (Frame frame; stream->Read(&frame);) stream->Write(frame);
    return grpc::Status::OK;
  }
};

// Writes its ports to `pipe` and serves until it is killed.
void ServeEcho(const Identity& identity, int pipe) {
  Echo echo;
  Ports ports;
  grpc::ServerBuilder builder;
  ConfigureServer(builder);
  const std::string any_port = Address{.port = 0}.ToString();
  builder.AddListeningPort(any_port, GuardedPort(identity), &ports.tls);
  builder.AddListeningPort(any_port, grpc::InsecureServerCredentials(), &ports.insecure);
  builder.RegisterService(&echo);
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server && write(pipe, &ports, sizeof(ports)) == sizeof(ports)) server->Wait();
}

absl::StatusOr<double> RoundTripsPerSecond(int port, const std::optional<Credentials>& secrets) {
  internal::WorkerService::Stub server(OpenChannel({.port = port}, secrets));
  grpc::ClientContext call;
  const auto stream = server.Work(&call);
  Frame frame;
  frame.mutable_data()->resize(kMessageBytes);
  double rate = 0;
  for (const Seconds period : {kWarmUp, kMeasured}) {
    const auto start = std::chrono::steady_clock::now();
    Seconds elapsed(0);
    double trips = 0;
    for (; elapsed < period; elapsed = std::chrono::steady_clock::now() - start, ++trips) {
      if (!stream->Write(frame) || !stream->Read(&frame)) {
        return absl::UnavailableError(stream->Finish().error_message());
      }
    }
    rate = trips / elapsed.count();
  }
  return rate;
}

absl::Status Measure() {
  ASSIGN_OR_RETURN(const Identity identity, MakeIdentity());
  std::array<int, 2> ends{};
  // Before gRPC starts, which does not survive a fork.
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) return absl::InternalError("cannot start the echo server");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    ServeEcho(identity, ends[1]);
    _exit(1);
  }
  close(ends[1]);
  Ports ports;
  if (read(ends[0], &ports, sizeof(ports)) != sizeof(ports)) {
    return absl::InternalError("the echo server cannot listen");
  }
  ASSIGN_OR_RETURN(const double tls, RoundTripsPerSecond(ports.tls, identity.For(Role::kWorker)));
  ASSIGN_OR_RETURN(const double insecure, RoundTripsPerSecond(ports.insecure, std::nullopt));
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  fmt::print("{{\"tls\": {:.0f}, \"insecure\": {:.0f}}}\n", tls, insecure);
  return absl::OkStatus();
}

}  // namespace
}  // namespace talweg

int main() {
  const absl::Status status = talweg::Measure();
  if (!status.ok()) fmt::print(stderr, "round_trips: {}\n", talweg::MessageOf(status));
  return status.ok() ? 0 : 1;
}
