#include "client/remote_cluster.h"

#include <grpcpp/channel.h>

#include <algorithm>
#include <atomic>
#include <optional>
#include <thread>
#include <utility>

#include "common/base/random_id.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/data/files/file_digest.h"
#include "common/job/state.h"
#include "common/rpc/channel.h"
#include "talweg/v1/training_service.grpc.pb.h"

namespace talweg {
namespace {

using Stub = v1::TrainingService::Stub;
using Clock = std::chrono::steady_clock;

constexpr uint64_t kUploadPartBytes = 256 << 10;
constexpr std::chrono::milliseconds kRetryPeriod(200);
// Enough for a server that is restarting, and short for an address that is wrong.
constexpr std::chrono::seconds kFirstContactPatience(5);

// A string that is not UTF-8 would make the whole request unreadable.
v1::JobRequest RequestFor(const std::string& job) {
  v1::JobRequest request;
  request.set_job(Printable(job));
  return request;
}

// A server that stops cancels its calls.
bool IsAway(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsCancelled(status);
}

class RemoteCluster final : public Cluster {
 public:
  RemoteCluster(Endpoint endpoint, const std::shared_ptr<grpc::Channel>& channel,
                const ServerOptions& options)
      : endpoint_(std::move(endpoint)),
        patience_(options.patience),
        while_waiting_(options.while_waiting),
        server_(channel) {}

  absl::StatusOr<v1::JobStatus> Submit(v1::JobSpec spec, std::span<const NamedFile> files,
                                       UploadProgress progress) override {
    if (spec.request_id().empty()) spec.set_request_id(RandomId());
    uint64_t total = 0;
    for (const NamedFile& input : files) total += input.file->size();
    return Persist([&]() -> absl::StatusOr<v1::JobStatus> {
      // So that no file is read for a server that is not there, or that refuses the token.
      RETURN_IF_ERROR(Workers().status());
      uint64_t sent = 0;
      const auto advance = [&](uint64_t bytes) { progress(sent += bytes, total); };
      for (int i = 0; const NamedFile& input : files) {
        if (i == spec.files_size()) spec.add_files();
        v1::DataFile& file = *spec.mutable_files(i++);
        file.set_name(input.name);
        ASSIGN_OR_RETURN(*file.mutable_upload_id(), FindOrUpload(*input.file, advance));
      }
      return Call(&Stub::SubmitJob, spec);
    });
  }

  absl::StatusOr<v1::JobStatus> Status(const std::string& job) override {
    return Call(&Stub::GetJob, RequestFor(job));
  }

  // It waits for ever for a server that has answered before.
  absl::StatusOr<v1::JobStatus> Watch(const std::string& job, Watcher watcher) override {
    const Clock::time_point first_deadline = Clock::now() + kFirstContactPatience;
    v1::JobStatus status;
    status.set_job(Printable(job));
    status.set_state(v1::JobStatus::QUEUED);
    for (bool heard = false;;) {
      grpc::ClientContext call;
      const auto replies = server_.WatchJob(&call, RequestFor(job));
      for (v1::JobStatus reply; replies->Read(&reply);) {
        status = std::move(reply);
        heard = true;
        ++contacts_;
        // The end of `call` cancels the stream.
        if (!watcher(status) || HasEnded(status)) return status;
      }
      absl::Status end = NoteContactAndExplain(replies->Finish());
      if (end.ok()) return absl::InternalError("the server stopped reporting on the job");
      if (!IsAway(end) || (contacts_ == 0 && Clock::now() > first_deadline)) return end;
      status.set_message(fmt::format("waiting for the server to return: {}", MessageOf(end)));
      if (contacts_ > 0 && !watcher(status))
        return heard ? absl::StatusOr<v1::JobStatus>(status) : end;
      std::this_thread::sleep_for(kRetryPeriod);
    }
  }

  absl::StatusOr<v1::JobHistory> History(const std::string& job) override {
    return Call(&Stub::GetHistory, RequestFor(job));
  }

  absl::StatusOr<v1::Model> Model(const v1::GetModelRequest& request) override {
    v1::GetModelRequest readable = request;
    readable.set_job(Printable(request.job()));
    const auto download = [&]() -> absl::StatusOr<v1::Model> {
      grpc::ClientContext call;
      const auto pieces = server_.GetModel(&call, readable);
      v1::Model model;
      for (v1::Model piece; pieces->Read(&piece); ++contacts_) model.MergeFrom(piece);
      RETURN_IF_ERROR(NoteContactAndExplain(pieces->Finish()));
      return model;
    };
    // Who polls the iterates will ask again anyway.
    return request.iterate() == v1::GetModelRequest::RESULT ? Persist(download) : download();
  }

  absl::StatusOr<v1::JobStatus> Cancel(const std::string& job) override {
    return Call(&Stub::CancelJob, RequestFor(job));
  }

  absl::Status Delete(const std::string& job) override {
    return Call(&Stub::DeleteJob, RequestFor(job)).status();
  }

  absl::StatusOr<std::vector<v1::JobStatus>> Jobs() override {
    ASSIGN_OR_RETURN(const auto reply, Call(&Stub::ListJobs, v1::ListJobsRequest()));
    return std::vector(reply.jobs().begin(), reply.jobs().end());
  }

  absl::StatusOr<std::vector<v1::WorkerStatus>> Workers() override {
    ASSIGN_OR_RETURN(const auto reply, Call(&Stub::ListWorkers, v1::ListWorkersRequest()));
    return std::vector(reply.workers().begin(), reply.workers().end());
  }

 private:
  template <class Request, class Reply>
  absl::StatusOr<Reply> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                          Reply*),
                             const Request& request) {
    grpc::ClientContext call;
    Reply reply;
    RETURN_IF_ERROR(NoteContactAndExplain((server_.*method)(&call, request, &reply)));
    return reply;
  }

  absl::Status NoteContactAndExplain(const grpc::Status& status) {
    if (status.ok()) ++contacts_;
    return endpoint_.Explain(status);
  }

  // Repeats `attempt` while a server that has answered before is away. Each absence gets the whole
  // patience.
  template <class Attempt>
  auto Persist(Attempt attempt) -> decltype(attempt()) {
    std::optional<Clock::time_point> deadline;
    while (true) {
      const uint64_t contacts_before = contacts_;
      auto result = attempt();
      if (!IsAway(result.status()) || contacts_ == 0) return result;
      if (!deadline || contacts_ > contacts_before) deadline = Clock::now() + patience_;
      if (Clock::now() >= *deadline) return result;
      while_waiting_();
      std::this_thread::sleep_for(kRetryPeriod);
    }
  }

  absl::StatusOr<std::string> FindOrUpload(const File& file,
                                           absl::FunctionRef<void(uint64_t)> advance) {
    v1::FindUploadRequest request;
    ASSIGN_OR_RETURN(*request.mutable_digest(), DigestOf(file));
    const absl::StatusOr<v1::UploadResponse> found = Call(&Stub::FindUpload, request);
    if (absl::IsNotFound(found.status())) return Upload(file, advance);
    RETURN_IF_ERROR(found.status());
    advance(file.size());
    return found->upload_id();
  }

  absl::StatusOr<std::string> Upload(const File& file, absl::FunctionRef<void(uint64_t)> advance) {
    grpc::ClientContext call;
    v1::UploadResponse reply;
    const auto parts = server_.Upload(&call, &reply);
    v1::UploadRequest part;
    uint64_t offset = 0;
    for (; offset < file.size(); offset += part.data().size()) {
      part.mutable_data()->resize(std::min(file.size() - offset, kUploadPartBytes));
      RETURN_IF_ERROR(file.Read(offset, *part.mutable_data()));
      if (!parts->Write(part)) break;
      advance(part.data().size());
    }
    parts->WritesDone();
    RETURN_IF_ERROR(NoteContactAndExplain(parts->Finish()));
    if (offset < file.size()) return absl::DataLossError("the server took only part of a file");
    return reply.upload_id();
  }

  const Endpoint endpoint_;
  const Clock::duration patience_;
  const std::function<void()> while_waiting_;
  Stub server_;
  std::atomic<uint64_t> contacts_ = 0;  // How often the server has answered.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Cluster>> ConnectToServer(const ServerOptions& options) {
  SilenceGrpcLog();
  Endpoint endpoint;
  if (!options.address.empty()) {
    ASSIGN_OR_RETURN(endpoint.address, ParseAddress(options.address));
  }
  if (!options.insecure) {
    endpoint.credentials = options.credentials.empty()
                               ? CredentialsPath(DefaultStateDirectory(), Role::kClient)
                               : std::filesystem::path(options.credentials);
  }
  ASSIGN_OR_RETURN(const std::shared_ptr<grpc::Channel> channel, endpoint.Dial());
  return std::make_unique<RemoteCluster>(std::move(endpoint), channel, options);
}

}  // namespace talweg
