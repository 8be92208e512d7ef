#include "server/rpc/worker_service.h"

#include <spdlog/logger.h>

#include <algorithm>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rpc/channel.h"
#include "common/rpc/frames.h"
#include "common/rpc/outbox.h"
#include "talweg/internal/worker_service.grpc.pb.h"

namespace talweg {
namespace {

using internal::Frame;

class WorkerService final : public internal::WorkerService::Service {
 public:
  WorkerService(Scheduler& scheduler, const FileStore& files, spdlog::logger& log)
      : scheduler_(scheduler), files_(files), log_(log) {}

  grpc::Status Work(grpc::ServerContext* call,
                    grpc::ServerReaderWriter<Frame, Frame>* stream) override {
    return ToGrpc(Serve(*call, *stream));
  }

  grpc::Status ReadFile(grpc::ServerContext*, const internal::ReadFileRequest* request,
                        grpc::ServerWriter<Frame>* replies) override {
    return ToGrpc(SendBytes(*request, *replies));
  }

 private:
  absl::Status Serve(grpc::ServerContext& call, grpc::ServerReaderWriter<Frame, Frame>& stream) {
    GrpcFrameStream frames(call, stream);
    internal::Hello hello;
    RETURN_IF_ERROR(ReadMessage(frames, hello));
    const auto orders = std::make_shared<Outbox<Dispatch>>();
    const absl::StatusOr<WorkerId> admitted = scheduler_.AddWorker(hello, call.peer(), orders);
    if (!admitted.ok()) return Refuse(hello, admitted.status());
    const WorkerId worker = *admitted;
    log_.info("worker {} joined from {} as {}, threads: {}", worker, call.peer(),
              Quoted(hello.name()), hello.threads());
    call.AddInitialMetadata(kWorkerIdHeader, std::to_string(worker));
    stream.SendInitialMetadata();
    orders->Open(frames, /*reader=*/std::this_thread::get_id());

    absl::Status end;
    for (internal::Report report; (end = ReadMessage(frames, report)).ok();) {
      scheduler_.Receive(worker, std::exchange(report, {}));
    }

    frames.Cancel();
    scheduler_.RemoveWorker(worker);
    if (absl::Status unsent = orders->Close(); !unsent.ok()) end = std::move(unsent);
    if (absl::IsUnavailable(end)) {
      log_.info("worker {} left", worker);
    } else {
      log_.warn("worker {} left: {}", worker, MessageOf(end));
    }
    return end;
  }

  // A refused worker dials again every second, but is logged once.
  absl::Status Refuse(const internal::Hello& hello, absl::Status cause) {
    constexpr size_t kMostRemembered = 4096;
    const std::string line = fmt::format("refused {}: {}", Quoted(hello.name()), MessageOf(cause));
    const std::scoped_lock lock(refusals_mutex_);
    if (refusals_.size() == kMostRemembered) refusals_.clear();
    if (refusals_.insert(line).second) log_.warn("{}", line);
    return cause;
  }

  absl::Status SendBytes(const internal::ReadFileRequest& request,
                         grpc::ServerWriter<Frame>& replies) const {
    ASSIGN_OR_RETURN(const std::shared_ptr<const File> file, files_.Find(request.id()));
    if (request.offset() > file->size() || request.size() > file->size() - request.offset()) {
      return absl::OutOfRangeError("a read goes past the end of an uploaded file");
    }
    Frame frame;
    for (uint64_t sent = 0; sent < request.size(); sent += frame.data().size()) {
      frame.mutable_data()->resize(std::min<uint64_t>(request.size() - sent, kFrameBytes));
      RETURN_IF_ERROR(file->Read(request.offset() + sent, *frame.mutable_data()));
      if (!replies.Write(frame)) return absl::CancelledError();
    }
    return absl::OkStatus();
  }

  Scheduler& scheduler_;
  const FileStore& files_;
  spdlog::logger& log_;
  std::mutex refusals_mutex_;
  std::set<std::string> refusals_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeWorkerService(Scheduler& scheduler, const FileStore& files,
                                                 spdlog::logger& log) {
  return std::make_unique<WorkerService>(scheduler, files, log);
}

}  // namespace talweg
