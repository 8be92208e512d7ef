#include "server/rpc/training_service.h"

#include <spdlog/logger.h>

#include <chrono>
#include <utility>

#include "common/base/status.h"
#include "common/base/version.h"
#include "common/job/state.h"
#include "common/rpc/channel.h"
#include "server/rpc/model_pieces.h"
#include "talweg/v1/training_service.grpc.pb.h"

namespace talweg {
namespace {

constexpr std::chrono::milliseconds kWatchPeriod(100);

template <class Message>
grpc::Status Reply(absl::StatusOr<Message> result, Message* reply) {
  if (!result.ok()) return ToGrpc(result.status());
  *reply = *std::move(result);
  return grpc::Status::OK;
}

// Ignoring an option of a newer client would give another model than the one that it asked for.
absl::Status RefuseUnknownOptions(v1::JobSpec& spec) {
  const size_t bytes = spec.ByteSizeLong();
  spec.DiscardUnknownFields();
  if (spec.ByteSizeLong() == bytes) return absl::OkStatus();
  return absl::FailedPreconditionError(fmt::format(
      "the job has an option that this server, talweg {}, does not know; upgrade the server",
      Version()));
}

class TrainingService final : public v1::TrainingService::Service {
 public:
  TrainingService(Coordinator& coordinator, const Scheduler& scheduler, JobStore& store,
                  spdlog::logger& log)
      : coordinator_(coordinator), scheduler_(scheduler), store_(store), log_(log) {}

  grpc::Status Upload(grpc::ServerContext* call, grpc::ServerReader<v1::UploadRequest>* parts,
                      v1::UploadResponse* reply) override {
    const absl::StatusOr id = store_.AddFile([&](AppendBytes append) {
      for (v1::UploadRequest part; parts->Read(&part);) RETURN_IF_ERROR(append(part.data()));
      // To a reader, a client that has died looks like one that has finished.
      return call->IsCancelled() ? absl::CancelledError("the upload was cut off")
                                 : absl::OkStatus();
    });
    if (!id.ok()) log_.warn("an upload from {} failed: {}", call->peer(), MessageOf(id.status()));
    return Reply(id, reply->mutable_upload_id());
  }

  grpc::Status FindUpload(grpc::ServerContext*, const v1::FindUploadRequest* request,
                          v1::UploadResponse* reply) override {
    return Reply(store_.FindFile(request->digest()), reply->mutable_upload_id());
  }

  grpc::Status SubmitJob(grpc::ServerContext*, const v1::JobSpec* request,
                         v1::JobStatus* reply) override {
    v1::JobSpec spec = *request;
    const absl::Status known = RefuseUnknownOptions(spec);
    return known.ok() ? Reply(coordinator_.Submit(std::move(spec)), reply) : ToGrpc(known);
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

  grpc::Status GetHistory(grpc::ServerContext*, const v1::JobRequest* request,
                          v1::JobHistory* reply) override {
    return Reply(coordinator_.History(request->job()), reply);
  }

  grpc::Status GetModel(grpc::ServerContext*, const v1::GetModelRequest* request,
                        grpc::ServerWriter<v1::Model>* replies) override {
    absl::StatusOr<v1::Model> model = coordinator_.Model(*request);
    if (!model.ok()) return ToGrpc(model.status());
    const auto send = [&](const v1::Model& piece) { return replies->Write(piece); };
    const bool sent = SendInPieces(*std::move(model), send);
    return sent ? grpc::Status::OK : grpc::Status::CANCELLED;
  }

  grpc::Status CancelJob(grpc::ServerContext*, const v1::JobRequest* request,
                         v1::JobStatus* reply) override {
    return Reply(coordinator_.Cancel(request->job()), reply);
  }

  grpc::Status DeleteJob(grpc::ServerContext*, const v1::JobRequest* request,
                         v1::DeleteJobResponse*) override {
    return ToGrpc(coordinator_.Delete(request->job()));
  }

  grpc::Status ListJobs(grpc::ServerContext*, const v1::ListJobsRequest*,
                        v1::ListJobsResponse* reply) override {
    absl::StatusOr<std::vector<v1::JobStatus>> jobs = coordinator_.Jobs();
    if (!jobs.ok()) return ToGrpc(jobs.status());
    for (v1::JobStatus& job : *jobs) *reply->add_jobs() = std::move(job);
    return grpc::Status::OK;
  }

  grpc::Status ListWorkers(grpc::ServerContext*, const v1::ListWorkersRequest*,
                           v1::ListWorkersResponse* reply) override {
    for (v1::WorkerStatus& worker : scheduler_.Workers()) *reply->add_workers() = std::move(worker);
    return grpc::Status::OK;
  }

 private:
  Coordinator& coordinator_;
  const Scheduler& scheduler_;
  JobStore& store_;
  spdlog::logger& log_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeTrainingService(Coordinator& coordinator,
                                                   const Scheduler& scheduler, JobStore& store,
                                                   spdlog::logger& log) {
  return std::make_unique<TrainingService>(coordinator, scheduler, store, log);
}

}  // namespace talweg
