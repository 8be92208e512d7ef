#include "client/remote_cluster.h"

#include <grpcpp/channel.h>

#include <algorithm>
#include <utility>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rpc/channel.h"
#include "talweg/v1/training_service.grpc.pb.h"

namespace talweg {
namespace {

using Stub = v1::TrainingService::Stub;

constexpr uint64_t kUploadPartBytes = 256 << 10;

// A string that is not UTF-8 would make the whole request unreadable.
v1::JobRequest RequestFor(const std::string& job) {
  v1::JobRequest request;
  request.set_job(Printable(job));
  return request;
}

class RemoteCluster final : public Cluster {
 public:
  RemoteCluster(Endpoint endpoint, const std::shared_ptr<grpc::Channel>& channel)
      : endpoint_(std::move(endpoint)), server_(channel) {}

  absl::StatusOr<v1::JobStatus> Submit(v1::JobSpec spec, std::span<const NamedFile> files,
                                       UploadProgress progress) override {
    uint64_t total = 0;
    for (const NamedFile& input : files) total += input.file->size();
    uint64_t sent = 0;
    const auto advance = [&](uint64_t bytes) { progress(sent += bytes, total); };
    for (int i = 0; const NamedFile& input : files) {
      if (i == spec.files_size()) spec.add_files();
      v1::DataFile& file = *spec.mutable_files(i++);
      file.set_name(input.name);
      ASSIGN_OR_RETURN(*file.mutable_upload_id(), Upload(*input.file, advance));
    }
    return Call(&Stub::SubmitJob, spec);
  }

  absl::StatusOr<v1::JobStatus> Status(const std::string& job) override {
    return Call(&Stub::GetJob, RequestFor(job));
  }

  absl::StatusOr<v1::JobStatus> Watch(const std::string& job, Watcher watcher) override {
    grpc::ClientContext call;
    const auto replies = server_.WatchJob(&call, RequestFor(job));
    v1::JobStatus status;
    while (replies->Read(&status)) {
      if (!watcher(status)) return status;  // The end of `call` cancels the stream.
    }
    RETURN_IF_ERROR(endpoint_.Explain(replies->Finish()));
    return status;
  }

  absl::StatusOr<v1::Model> Model(const v1::GetModelRequest& request) override {
    v1::GetModelRequest readable = request;
    readable.set_job(Printable(request.job()));
    grpc::ClientContext call;
    const auto pieces = server_.GetModel(&call, readable);
    v1::Model model;
    for (v1::Model piece; pieces->Read(&piece);) model.MergeFrom(piece);
    RETURN_IF_ERROR(endpoint_.Explain(pieces->Finish()));
    return model;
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
    RETURN_IF_ERROR(endpoint_.Explain((server_.*method)(&call, request, &reply)));
    return reply;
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
    RETURN_IF_ERROR(endpoint_.Explain(parts->Finish()));
    if (offset < file.size()) return absl::DataLossError("the server took only part of a file");
    return reply.upload_id();
  }

  const Endpoint endpoint_;
  Stub server_;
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
  return std::make_unique<RemoteCluster>(std::move(endpoint), channel);
}

}  // namespace talweg
