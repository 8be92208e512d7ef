#include "server/rpc/training_service.h"

#include <spdlog/logger.h>

#include <chrono>
#include <utility>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/data/spooled_file.h"
#include "common/job/state.h"
#include "common/rpc/channel.h"
#include "server/rpc/model_pieces.h"
#include "server/rpc/uploads.h"
#include "talweg/v1/training_service.grpc.pb.h"

namespace talweg {
namespace {

constexpr std::chrono::milliseconds kWatchPeriod(100);
// Long enough for the last of a job's many files to cross a slow line.
constexpr std::chrono::hours kUploadLifetime(6);

template <class Message>
grpc::Status Reply(absl::StatusOr<Message> result, Message* reply) {
  if (!result.ok()) return ToGrpc(result.status());
  *reply = *std::move(result);
  return grpc::Status::OK;
}

class TrainingService final : public v1::TrainingService::Service {
 public:
  TrainingService(Coordinator& coordinator, const Scheduler& scheduler, FileStore& files,
                  std::filesystem::path spool_directory, spdlog::logger& log)
      : coordinator_(coordinator),
        scheduler_(scheduler),
        spool_directory_(std::move(spool_directory)),
        uploads_(files, kUploadLifetime),
        log_(log) {}

  grpc::Status Upload(grpc::ServerContext* call, grpc::ServerReader<v1::UploadRequest>* parts,
                      v1::UploadResponse* reply) override {
    return Reply(Store(*call, *parts), reply);
  }

  grpc::Status SubmitJob(grpc::ServerContext* call, const v1::JobSpec* spec,
                         v1::JobStatus* reply) override {
    return Reply(Submit(*call, *spec), reply);
  }

  grpc::Status GetJob(grpc::ServerContext*, const v1::JobRequest* request,
                      v1::JobStatus* reply) override {
    return Reply(coordinator_.Status(request->job()), reply);
  }

  grpc::Status WatchJob(grpc::ServerContext*, const v1::JobRequest* request,
                        grpc::ServerWriter<v1::JobStatus>* replies) override {
    for (std::chrono::milliseconds patience(0);; patience = kWatchPeriod) {
      const absl::StatusOr<v1::JobStatus> status = coordinator_.Status(request->job(), patience);
      if (!status.ok()) return ToGrpc(status.status());
      if (!replies->Write(*status)) return grpc::Status::CANCELLED;
      if (HasEnded(*status)) return grpc::Status::OK;
    }
  }

  grpc::Status GetModel(grpc::ServerContext*, const v1::GetModelRequest* request,
                        grpc::ServerWriter<v1::Model>* replies) override {
    absl::StatusOr<v1::Model> model = coordinator_.Model(*request);
    if (!model.ok()) return ToGrpc(model.status());
    const auto send = [&](const v1::Model& piece) { return replies->Write(piece); };
    const bool sent = SendInPieces(*std::move(model), send);
    return sent ? grpc::Status::OK : grpc::Status::CANCELLED;
  }

  grpc::Status CancelJob(grpc::ServerContext* call, const v1::JobRequest* request,
                         v1::JobStatus* reply) override {
    const grpc::Status status = Reply(coordinator_.Cancel(request->job()), reply);
    if (status.ok()) log_.info("job {} cancelled from {}", request->job(), call->peer());
    return status;
  }

  grpc::Status DeleteJob(grpc::ServerContext* call, const v1::JobRequest* request,
                         v1::DeleteJobResponse*) override {
    const absl::Status status = coordinator_.Delete(request->job());
    if (status.ok()) log_.info("job {} deleted from {}", request->job(), call->peer());
    return ToGrpc(status);
  }

  grpc::Status ListJobs(grpc::ServerContext*, const v1::ListJobsRequest*,
                        v1::ListJobsResponse* reply) override {
    for (v1::JobStatus& job : coordinator_.Jobs()) *reply->add_jobs() = std::move(job);
    return grpc::Status::OK;
  }

  grpc::Status ListWorkers(grpc::ServerContext*, const v1::ListWorkersRequest*,
                           v1::ListWorkersResponse* reply) override {
    for (v1::WorkerStatus& worker : scheduler_.Workers()) *reply->add_workers() = std::move(worker);
    return grpc::Status::OK;
  }

 private:
  absl::StatusOr<v1::UploadResponse> Store(const grpc::ServerContext& call,
                                           grpc::ServerReader<v1::UploadRequest>& parts) {
    ASSIGN_OR_RETURN(const auto file, SpooledFile::CreateIn(spool_directory_));
    for (v1::UploadRequest part; parts.Read(&part);) RETURN_IF_ERROR(file->Append(part.data()));
    // To a reader, a client that has died looks like one that has finished.
    if (call.IsCancelled()) return absl::CancelledError("the upload was cut off");
    file->Finish();
    v1::UploadResponse reply;
    reply.set_upload_id(uploads_.Add(file));
    return reply;
  }

  absl::StatusOr<v1::JobStatus> Submit(const grpc::ServerContext& call, const v1::JobSpec& spec) {
    RETURN_IF_ERROR(uploads_.Claim(spec));
    ASSIGN_OR_RETURN(v1::JobStatus status, coordinator_.Submit(spec));
    log_.info("job {} submitted from {}{}", status.job(), call.peer(),
              spec.name().empty() ? "" : " as " + Quoted(spec.name()));
    return status;
  }

  Coordinator& coordinator_;
  const Scheduler& scheduler_;
  const std::filesystem::path spool_directory_;
  Uploads uploads_;
  spdlog::logger& log_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeTrainingService(Coordinator& coordinator,
                                                   const Scheduler& scheduler, FileStore& files,
                                                   std::filesystem::path spool_directory,
                                                   spdlog::logger& log) {
  return std::make_unique<TrainingService>(coordinator, scheduler, files,
                                           std::move(spool_directory), log);
}

}  // namespace talweg
