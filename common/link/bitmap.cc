#include "common/link/bitmap.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

namespace talweg {

namespace io = google::protobuf::io;

size_t Bitmap::Count() const {
  size_t count = 0;
  for (const uint64_t word : words_) count += std::popcount(word);
  return count;
}

bool Bitmap::HasStrays() const {
  return size_ % kWordBits != 0 && words_.back() >> size_ % kWordBits != 0;
}

std::string Bitmap::Gaps() const {
  std::string gaps;
  {
    io::StringOutputStream stream(&gaps);
    io::CodedOutputStream output(&stream);
    size_t next = 0;
    ForEach([&](size_t member) {
      output.WriteVarint32(member - next);
      next = member + 1;
    });
  }
  return gaps;
}

bool Bitmap::AddGaps(std::string_view gaps) {
  io::CodedInputStream input(reinterpret_cast<const uint8_t*>(gaps.data()),
                             static_cast<int>(gaps.size()));
  for (size_t next = 0; input.BytesUntilLimit() > 0; ++next) {
    uint32_t gap = 0;
    if (!input.ReadVarint32(&gap)) return false;
    next += gap;
    if (next >= size_) return false;
    Add(next);
  }
  return true;
}

}  // namespace talweg
