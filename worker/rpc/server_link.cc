#include "worker/rpc/server_link.h"

#include <grpcpp/channel.h>
#include <spdlog/logger.h>

#include <algorithm>
#include <chrono>
#include <random>
#include <thread>
#include <utility>

#include "common/base/random.h"
#include "common/base/sleep.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rpc/frames.h"
#include "common/rpc/outbox.h"
#include "talweg/internal/worker_service.grpc.pb.h"
#include "worker/files/inquiries.h"
#include "worker/rpc/remote_files.h"
#include "worker/worker.h"

namespace talweg {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr Seconds kFirstDelay(0.05);
constexpr Seconds kLongestDelay(1);

// Holds up the sender of a report that is large beside the memory until the report has left, so
// that its task's memory counts for as long as it is taken. The reading thread never waits.
class PacedReports final : public ReportSender {
 public:
  PacedReports(Outbox<internal::Report>& outbox, const MemoryBudget& memory)
      : outbox_(outbox), large_bytes_(memory.room() / 64) {}

  void Send(internal::Report report) override {
    const bool wait = std::this_thread::get_id() != reader_ && WireBytes(report) > large_bytes_;
    outbox_.Send(std::move(report));
    if (wait) outbox_.Flush();
  }

 private:
  Outbox<internal::Report>& outbox_;
  const uint64_t large_bytes_;
  const std::thread::id reader_ = std::this_thread::get_id();
};

// Runs a fresh Worker until the stream ends. Unavailable unless a message was at fault.
absl::Status Work(FrameStream& frames, const std::shared_ptr<grpc::Channel>& channel,
                  ThreadPool& pool, WorkerResources& resources, OwnFiles* own_files) {
  std::stop_source link_ended;
  const std::unique_ptr<FileSource> uploads = MakeRemoteFiles(channel, link_ended.get_token());
  const JobFiles files(own_files, *uploads, link_ended.get_token());
  Outbox<internal::Report> reports;
  reports.Open(frames);
  PacedReports paced(reports, resources.memory());
  Worker worker(paced, files, pool, resources);
  // It ends first, because the worker may be waiting for a file that an inquiry is reading.
  Inquiries inquiries(reports, own_files, pool);

  absl::Status end;
  for (Dispatch dispatch; (end = ReadMessage(frames, dispatch)).ok();) {
    if (!inquiries.Take(dispatch.order)) worker.Receive(std::exchange(dispatch, {}));
  }

  if (!absl::IsUnavailable(end)) frames.Cancel();
  // First, so that no read that is cut short below gets reported as the job's failure.
  const absl::Status unsent = reports.Close();
  link_ended.request_stop();
  return unsent.ok() ? end : unsent;
}

// One attempt, from dialling to the end of the link. It has a channel of its own, and so reads the
// credentials and resolves the name anew. Returns why it ended.
absl::Status Link(const WorkerConfig& config, ThreadPool& pool, WorkerResources& resources,
                  const std::stop_token& stop,
                  absl::FunctionRef<void(std::string_view id)> joined) {
  ASSIGN_OR_RETURN(const std::shared_ptr<grpc::Channel> channel, config.server.Dial());
  internal::WorkerService::Stub server(channel);
  grpc::ClientContext call;
  const std::stop_callback on_stop(stop, [&] { call.TryCancel(); });
  const auto stream = server.Work(&call);
  GrpcFrameStream frames(call, *stream);

  internal::Hello hello;
  resources.Introduce(hello);
  hello.set_name(Printable(config.name));
  hello.set_remote(true);
  hello.set_threads(config.threads);
  hello.set_has_data_root(config.own_files != nullptr);
  // If this fails, Finish says why.
  WriteMessage(frames, hello).IgnoreError();
  stream->WaitForInitialMetadata();

  const auto& headers = call.GetServerInitialMetadata();
  if (const auto id = headers.find(kWorkerIdHeader); id != headers.end()) {
    joined({id->second.data(), id->second.size()});
    absl::Status end = Work(frames, channel, pool, resources, config.own_files.get());
    if (!absl::IsUnavailable(end)) return end;
  }
  stream->WritesDone();
  return config.server.Explain(stream->Finish());
}

}  // namespace

void WorkForServer(const WorkerConfig& config, const std::stop_token& stop, spdlog::logger& log) {
  ThreadPool pool(config.threads);
  ResourceOptions options = config.resources;
  options.info = [&](std::string_view line) { log.info("{}", line); };
  options.warn = [&](std::string_view line) { log.warn("{}", line); };
  WorkerResources resources(std::move(options));
  Random random(std::random_device{}());
  Seconds delay = kFirstDelay;
  absl::Status logged;
  while (!stop.stop_requested()) {
    const absl::Status end = Link(config, pool, resources, stop, [&](std::string_view id) {
      config.on_link(true);
      log.info("joined the server at {} as worker {}", config.server.address.ToString(),
               Printable(id));
      delay = kFirstDelay;
      logged = absl::OkStatus();
    });
    config.on_link(false);
    if (stop.stop_requested()) return;
    if (end != logged) log.warn("waiting to join: {}", MessageOf(end));
    logged = end;
    // The jitter keeps the workers of a restarted server from all dialling at once.
    Sleep(delay * (0.5 + random.Uniform() / 2), stop);
    delay = std::min(2 * delay, kLongestDelay);
  }
}

}  // namespace talweg
