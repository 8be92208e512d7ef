#include "server/methods/archives.h"

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <cstdint>

namespace cereal {
namespace {

namespace io = google::protobuf::io;

// These two keep cereal's exceptions from passing through protobuf, which does not expect any.
class Sink final : public io::CopyingOutputStream {
 public:
  explicit Sink(BinaryOutputArchive& archive) : archive_(archive) {}

  bool Write(const void* buffer, int size) override try {
    archive_.saveBinary(buffer, size);
    return true;
  } catch (const Exception&) {
    return false;
  }

 private:
  BinaryOutputArchive& archive_;
};

class Source final : public io::CopyingInputStream {
 public:
  Source(BinaryInputArchive& archive, uint64_t size) : archive_(archive), left_(size) {}

  bool is_spent() const { return left_ == 0; }

  int Read(void* buffer, int size) override try {
    const int count = static_cast<int>(std::min<uint64_t>(size, left_));
    archive_.loadBinary(buffer, count);
    left_ -= count;
    return count;
  } catch (const Exception&) {
    return -1;
  }

 private:
  BinaryInputArchive& archive_;
  uint64_t left_;
};

}  // namespace

void Serialize(BinaryOutputArchive& archive, google::protobuf::MessageLite& message) {
  archive(uint64_t{message.ByteSizeLong()});
  Sink sink(archive);
  io::CopyingOutputStreamAdaptor stream(&sink);
  if (!message.SerializeToZeroCopyStream(&stream) || !stream.Flush())
    throw Exception("a message could not be written");
}

void Serialize(BinaryInputArchive& archive, google::protobuf::MessageLite& message) {
  uint64_t size = 0;
  archive(size);
  Source source(archive, size);
  io::CopyingInputStreamAdaptor stream(&source);
  if (!message.ParseFromZeroCopyStream(&stream) || !source.is_spent())
    throw Exception("a message is malformed");
}

}  // namespace cereal
