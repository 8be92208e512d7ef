#pragma once

#include <google/protobuf/io/coded_stream.h>

#include <cstddef>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "common/link/bitmap.h"
#include "common/link/link.h"

// On a network, the long lists of tasks and sums leave their message and follow it as
// plain bytes: a bitmap if that pays, and the numbers that it names. An order names the columns of
// the worker's shards, and a report what is not zero. The receiver fills in zeros for the rest, so
// neither tasks nor methods know of this. The lists are packed as they are written, and so a
// round's workers still share one point in the server's memory.

namespace talweg {

// Shorter lists stay in their message.
inline constexpr size_t kLongList = 4096;

// The long lists of one message.
class LongLists {
 public:
  // These lists stay in the task, which must outlive this object.
  explicit LongLists(const Dispatch& dispatch);
  // Takes them out of the report, and declares them there.
  explicit LongLists(internal::Report& report);

  // The task without these lists, and their declarations.
  void Abridge(const internal::Task& task, internal::WireOrder& wire) const;

  bool empty() const { return lists_.empty(); }
  size_t unpacked_bytes() const;
  size_t packed_bytes() const;
  void Write(google::protobuf::io::CodedOutputStream& output) const;

 private:
  struct List {
    internal::LongList shape;
    std::variant<std::span<const double>, std::span<const float>> numbers;
    std::shared_ptr<const Bitmap> kept;  // Null for all.
  };

  template <class T>
  void Add(size_t place, std::span<const T> numbers, std::shared_ptr<const Bitmap> kept,
           size_t width, size_t lead);

  std::vector<List> lists_;
  std::vector<google::protobuf::RepeatedField<double>> taken_;
};

// Put back the lists that a message declares. False if they are malformed or cut short.
[[nodiscard]] bool ReadLongLists(google::protobuf::io::CodedInputStream& input,
                                 internal::WireOrder& wire);
[[nodiscard]] bool ReadLongLists(google::protobuf::io::CodedInputStream& input,
                                 internal::Report& report);

// What a dispatch takes on a network, but for a few bytes of framing.
size_t WireBytes(const Dispatch& dispatch);

}  // namespace talweg
