#include <string>

#include "common/rpc/frames.h"
#include "tests/fuzz/fuzz_support.h"

namespace talweg {
namespace {

// One message, in frames whose sizes are the bytes of `cuts`, and then a frame with the rest.
class CutMessage final : public FrameStream {
 public:
  CutMessage(std::string_view cuts, std::string_view bytes, bool breaks_off)
      : cuts_(cuts), bytes_(bytes), breaks_off_(breaks_off) {}

  bool Read(internal::Frame& frame) override {
    Require(!finished_, "no frame of the next message is taken");
    const bool last = cuts_.empty();
    if (last && breaks_off_) return false;
    const std::string_view part = last ? bytes_ : bytes_.substr(0, static_cast<uint8_t>(cuts_[0]));
    bytes_.remove_prefix(part.size());
    cuts_.remove_prefix(last ? 0 : 1);
    frame.set_data(std::string(part));
    frame.set_more(!last);
    finished_ = last;
    return true;
  }
  bool Write(const internal::Frame&) override { return false; }
  void Cancel() override {}

  bool finished() const { return finished_; }

 private:
  std::string_view cuts_;
  std::string_view bytes_;
  const bool breaks_off_;
  bool finished_ = false;
};

template <class Message>
void RequireSameAsInOnePiece(std::string_view cuts, std::string_view bytes) {
  Message whole;
  const bool valid = whole.ParseFromString(std::string(bytes));
  Message message;
  google::protobuf::MessageLite& framed = message;  // Without the lists that may follow it.
  CutMessage frames(cuts, bytes, /*breaks_off=*/false);
  const absl::Status read = ReadMessage(frames, framed);
  Require(valid ? read.ok() : absl::IsDataLoss(read), "framing does not change what is valid");
  if (valid) {
    Require(frames.finished(), "a message is read to its last frame");
    Require(framed.ByteSizeLong() == whole.ByteSizeLong() &&
                message.ShortDebugString() == whole.ShortDebugString(),
            "framing does not change a message");
  }
  CutMessage broken(cuts, bytes, /*breaks_off=*/true);
  Require(!ReadMessage(broken, framed).ok(), "a part never passes for the whole");
}

}  // namespace

// The first four bytes say where to cut the rest, which is read as each message of the link.
void Fuzz(std::string_view input) {
  const google::protobuf::LogSilencer quiet;
  const std::string_view cuts = input.substr(0, 4);
  const std::string_view bytes = input.substr(cuts.size());
  RequireSameAsInOnePiece<internal::Hello>(cuts, bytes);
  RequireSameAsInOnePiece<internal::Report>(cuts, bytes);
  RequireSameAsInOnePiece<internal::WireOrder>(cuts, bytes);
}

}  // namespace talweg
