#include "common/rpc/frames.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream.h>

#include <algorithm>
#include <climits>
#include <memory>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "common/base/status.h"

namespace talweg {
namespace {

namespace io = google::protobuf::io;

absl::Status Ended() { return absl::UnavailableError("the stream has ended"); }

// Lets protobuf serialise one message straight into frames.
class FrameOutput final : public io::ZeroCopyOutputStream {
 public:
  FrameOutput(FrameStream& stream, size_t frame_bytes) : stream_(stream) {
    frame_.mutable_data()->resize(frame_bytes);
  }

  bool Next(void** data, int* size) override {
    if (count_ > 0 && !Flush(/*more=*/true)) return false;
    *data = frame_.mutable_data()->data();
    *size = static_cast<int>(frame_.data().size());
    count_ += *size;
    return true;
  }

  void BackUp(int count) override {
    frame_.mutable_data()->resize(frame_.data().size() - count);
    count_ -= count;
  }

  int64_t ByteCount() const override { return count_; }

  bool Flush(bool more) {
    frame_.set_more(more);
    return stream_.Write(frame_);
  }

 private:
  FrameStream& stream_;
  internal::Frame frame_;
  int64_t count_ = 0;
};

// Lets protobuf parse the frames of one message as they arrive.
class FrameInput final : public io::ZeroCopyInputStream {
 public:
  explicit FrameInput(FrameStream& stream) : stream_(stream) { frame_.set_more(true); }

  bool Next(const void** data, int* size) override {
    while (unread_ == 0) {
      if (!frame_.more() || ended_) return false;
      ended_ = !stream_.Read(frame_);
      if (ended_) return false;
      unread_ = static_cast<int>(frame_.data().size());
    }
    *data = frame_.data().data() + frame_.data().size() - unread_;
    *size = std::exchange(unread_, 0);
    count_ += *size;
    return true;
  }

  void BackUp(int count) override {
    unread_ = count;
    count_ -= count;
  }

  bool Skip(int count) override {
    const void* data = nullptr;
    for (int size = 0; count > 0; count -= size) {
      if (!Next(&data, &size)) return false;
    }
    if (count < 0) BackUp(-count);
    return true;
  }

  int64_t ByteCount() const override { return count_; }

  // The stream ended before the message did.
  bool ended() const { return ended_; }

 private:
  FrameStream& stream_;
  internal::Frame frame_;
  int unread_ = 0;
  int64_t count_ = 0;
  bool ended_ = false;
};

absl::Status CheckSize(size_t bytes) {
  if (bytes <= INT_MAX) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      fmt::format("a message of {} bytes is over the limit of 2 GiB", bytes));
}

absl::Status WriteFrames(FrameStream& stream, size_t bytes,
                         absl::FunctionRef<void(io::CodedOutputStream&)> write) {
  RETURN_IF_ERROR(CheckSize(bytes));
  // With less room past the end than this, the serialiser would ask for a second frame.
  constexpr size_t kSlack = 32;
  FrameOutput frames(stream, std::min(bytes + kSlack, kFrameBytes));
  {
    io::CodedOutputStream output(&frames);
    write(output);
    if (output.HadError()) return Ended();
  }
  return frames.Flush(/*more=*/false) ? absl::OkStatus() : Ended();
}

// Returns how many bytes the frames held.
absl::StatusOr<size_t> ReadFrames(FrameStream& stream, absl::FunctionRef<bool(FrameInput&)> read) {
  FrameInput frames(stream);
  const bool parsed = read(frames);
  if (frames.ended()) return Ended();
  if (!parsed) return absl::DataLossError("a message is malformed");
  return frames.ByteCount();
}

absl::Status WriteWithLists(FrameStream& stream, const google::protobuf::MessageLite& head,
                            const LongLists& lists) {
  RETURN_IF_ERROR(CheckSize(lists.unpacked_bytes()));
  RETURN_IF_ERROR(WriteMessage(stream, head));
  if (lists.empty()) return absl::OkStatus();
  return WriteFrames(stream, lists.packed_bytes(), [&](auto& output) { lists.Write(output); });
}

template <class Message>
absl::StatusOr<size_t> ReadWithLists(FrameStream& stream, Message& message) {
  const auto read_head = [&](FrameInput& frames) {
    return message.ParseFromZeroCopyStream(&frames);
  };
  const auto read_lists = [&](FrameInput& frames) {
    io::CodedInputStream input(&frames);
    char surplus = 0;
    return ReadLongLists(input, message) && !input.ReadRaw(&surplus, 1);
  };
  ASSIGN_OR_RETURN(const size_t head_bytes, ReadFrames(stream, read_head));
  if (message.long_lists().empty()) return head_bytes;
  ASSIGN_OR_RETURN(const size_t list_bytes, ReadFrames(stream, read_lists));
  return head_bytes + list_bytes;
}

}  // namespace

absl::Status WriteMessage(FrameStream& stream, const google::protobuf::MessageLite& message) {
  return WriteFrames(stream, message.ByteSizeLong(),
                     [&](auto& output) { message.SerializeWithCachedSizes(&output); });
}

absl::Status ReadMessage(FrameStream& stream, google::protobuf::MessageLite& message) {
  const auto read = [&](FrameInput& frames) { return message.ParseFromZeroCopyStream(&frames); };
  return ReadFrames(stream, read).status();
}

absl::Status WriteMessage(FrameStream& stream, const Dispatch& dispatch) {
  // The envelope borrows its parts: a copy of them for each worker would cost as much as sending
  // them.
  const LongLists lists(dispatch);
  internal::WireOrder wire;
  wire.unsafe_arena_set_allocated_order(const_cast<internal::Order*>(&dispatch.order));
  const absl::Cleanup give_back = [&] {
    wire.unsafe_arena_release_order();
    if (lists.empty()) wire.unsafe_arena_release_task();
  };
  if (lists.empty()) {
    wire.unsafe_arena_set_allocated_task(const_cast<internal::Task*>(dispatch.task.get()));
  } else {
    lists.Abridge(*dispatch.task, wire);
  }
  return WriteWithLists(stream, wire, lists);
}

absl::Status ReadMessage(FrameStream& stream, Dispatch& dispatch) {
  internal::WireOrder wire;
  RETURN_IF_ERROR(ReadWithLists(stream, wire).status());
  dispatch.order = std::move(*wire.mutable_order());
  dispatch.task = std::unique_ptr<internal::Task>(wire.release_task());
  return absl::OkStatus();
}

absl::Status WriteMessage(FrameStream& stream, internal::Report report) {
  const LongLists lists(report);
  return WriteWithLists(stream, report, lists);
}

absl::Status ReadMessage(FrameStream& stream, internal::Report& report) {
  ASSIGN_OR_RETURN(const size_t bytes, ReadWithLists(stream, report));
  report.set_wire_bytes(bytes);
  return absl::OkStatus();
}

size_t WireBytes(const google::protobuf::MessageLite& message) { return message.ByteSizeLong(); }

}  // namespace talweg
