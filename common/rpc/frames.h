#pragma once

#include <cstddef>

#include "absl/status/status.h"
#include "common/link/link.h"
#include "common/link/long_lists.h"
#include "talweg/internal/worker_service.pb.h"

namespace talweg {

// Large enough to hide the cost of a gRPC message, and small enough to stay in cache.
inline constexpr size_t kFrameBytes = 256 << 10;

// The header with which a server tells a worker that it has joined, and under which number.
inline constexpr const char* kWorkerIdHeader = "talweg-worker";

// One end of a worker's stream. One thread may read while another writes.
class FrameStream {
 public:
  virtual ~FrameStream() = default;
  // Both block, and return false once the stream has ended.
  virtual bool Read(internal::Frame& frame) = 0;
  virtual bool Write(const internal::Frame& frame) = 0;
  // Ends the stream and wakes those who wait on it. Any thread may call it.
  virtual void Cancel() = 0;
};

// Either end of a synchronous gRPC stream. Both arguments outlive it.
template <class Context, class Stream>
class GrpcFrameStream final : public FrameStream {
 public:
  GrpcFrameStream(Context& context, Stream& stream) : context_(context), stream_(stream) {}

  bool Read(internal::Frame& frame) override { return stream_.Read(&frame); }
  bool Write(const internal::Frame& frame) override { return stream_.Write(frame); }
  void Cancel() override { context_.TryCancel(); }

 private:
  Context& context_;
  Stream& stream_;
};

// Messages are written and parsed a frame at a time, so the serialised form of a vector is never
// whole in memory, and the two ends work on it at once. Unavailable means that the stream has
// ended. After any other error it is of no more use either.
absl::Status WriteMessage(FrameStream& stream, const google::protobuf::MessageLite& message);
absl::Status ReadMessage(FrameStream& stream, google::protobuf::MessageLite& message);

// A Dispatch crosses as a WireOrder. Its long lists, and a report's, follow as one more message.
absl::Status WriteMessage(FrameStream& stream, const Dispatch& dispatch);
absl::Status ReadMessage(FrameStream& stream, Dispatch& dispatch);
absl::Status WriteMessage(FrameStream& stream, internal::Report report);
absl::Status ReadMessage(FrameStream& stream, internal::Report& report);

// For a report, before its long lists are packed.
size_t WireBytes(const google::protobuf::MessageLite& message);

}  // namespace talweg
