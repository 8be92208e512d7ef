#include "worker/rpc/remote_files.h"

#include <grpcpp/channel.h>

#include <algorithm>
#include <utility>

#include "common/base/status.h"
#include "talweg/internal/worker_service.grpc.pb.h"

namespace talweg {
namespace {

using Stub = internal::WorkerService::Stub;

class RemoteFile final : public File {
 public:
  RemoteFile(std::shared_ptr<Stub> server, std::stop_token stop, std::string id, uint64_t size)
      : server_(std::move(server)), stop_(std::move(stop)), id_(std::move(id)), size_(size) {}

  uint64_t size() const override { return size_; }

  absl::Status Read(uint64_t offset, std::span<char> out) const override {
    internal::ReadFileRequest request;
    request.set_id(id_);
    request.set_offset(offset);
    request.set_size(out.size());
    grpc::ClientContext call;
    const std::stop_callback on_stop(stop_, [&] { call.TryCancel(); });
    const auto frames = server_->ReadFile(&call, request);
    for (internal::Frame frame; frames->Read(&frame); out = out.subspan(frame.data().size())) {
      if (frame.data().size() > out.size()) return Failure("it sent too much");
      std::ranges::copy(frame.data(), out.begin());
    }
    const grpc::Status status = frames->Finish();
    if (status.error_code() == grpc::StatusCode::DATA_LOSS ||
        status.error_code() == grpc::StatusCode::NOT_FOUND) {
      // No other worker would fare better, so the job must not wait for one.
      return Failure(status.error_message(), absl::StatusCode::kDataLoss);
    }
    if (!status.ok()) return Failure(status.error_message());
    return out.empty() ? absl::OkStatus() : Failure("it sent too little");
  }

 private:
  static absl::Status Failure(const std::string& cause,
                              absl::StatusCode code = absl::StatusCode::kUnavailable) {
    return {code, "cannot read an upload from the server: " + cause};
  }

  const std::shared_ptr<Stub> server_;
  const std::stop_token stop_;
  const std::string id_;
  const uint64_t size_;
};

class RemoteFiles final : public FileSource {
 public:
  RemoteFiles(std::shared_ptr<Stub> server, std::stop_token stop)
      : server_(std::move(server)), stop_(std::move(stop)) {}

  // An upload never changes, so there is nothing to check.
  absl::StatusOr<std::shared_ptr<const File>> Open(const std::string& id,
                                                   uint64_t size) const override {
    return std::make_shared<const RemoteFile>(server_, stop_, id, size);
  }

 private:
  const std::shared_ptr<Stub> server_;
  const std::stop_token stop_;
};

}  // namespace

std::unique_ptr<FileSource> MakeRemoteFiles(const std::shared_ptr<grpc::Channel>& server,
                                            std::stop_token stop) {
  return std::make_unique<RemoteFiles>(internal::WorkerService::NewStub(server), std::move(stop));
}

}  // namespace talweg
