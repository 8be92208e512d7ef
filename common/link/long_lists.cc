#include "common/link/long_lists.h"

#include <google/protobuf/util/field_mask_util.h>

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <initializer_list>
#include <utility>

#include "common/link/ascent_column.h"
#include "common/link/spans.h"

namespace talweg {
namespace {

using google::protobuf::RepeatedField;
using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;
using internal::LongList;
using internal::Task;

static_assert(std::endian::native == std::endian::little, "lists travel as they lie in memory");

// LongList.place in a task. In a report it is the vector, diagonal and blocks of each partial.
enum TaskPlace : uint8_t { kPoint, kFactor, kAscentColumns };

// Packed numbers pass through a buffer that stays in the fastest cache.
template <class T>
using Buffer = std::array<T, 1024>;

// Whether leaving out the rest saves more than gathering and scattering cost.
bool IsWorthPacking(size_t kept, size_t all) { return kept <= all / 8 * 7; }

const RepeatedField<double>& PointOf(const Task& task) {
  if (task.has_batch()) return task.batch().point();
  return task.has_score() ? task.score().point() : task.sweep().point();
}

RepeatedField<double>* MutablePointOf(Task& task) {
  if (task.has_batch()) return task.mutable_batch()->mutable_point();
  if (task.has_score()) return task.mutable_score()->mutable_point();
  return task.has_sweep() ? task.mutable_sweep()->mutable_point() : nullptr;
}

RepeatedField<double>* ListAt(internal::Report& report, uint32_t place) {
  if (std::cmp_greater_equal(place / 3, report.partials_size())) return nullptr;
  internal::Sum& sum = *report.mutable_partials(static_cast<int>(place / 3))->mutable_sum();
  return std::array{sum.mutable_vector(), sum.mutable_diagonal(), sum.mutable_blocks()}[place % 3];
}

template <class Message>
void CopyAllBut(std::initializer_list<std::string_view> fields, const Message& from, Message* to) {
  using google::protobuf::util::FieldMaskUtil;
  const google::protobuf::FieldMask all = FieldMaskUtil::GetFieldMaskForAllFields<Message>();
  google::protobuf::FieldMask copied;
  for (const std::string& field : all.paths()) {
    if (std::ranges::find(fields, field) == fields.end()) copied.add_paths(field);
  }
  FieldMaskUtil::MergeMessageTo(from, copied, {}, to);
}

// 0 or 1, by its bits, so that -0 arrives as it left. Without a comparison it is vectorised.
uint64_t IsNonZero(double number) {
  const auto bits = std::bit_cast<uint64_t>(number);
  return (bits | -bits) >> 63;
}

// Null if they are too many to be worth it. Counting is much quicker than making the bitmap.
std::shared_ptr<const Bitmap> NonZeros(std::span<const double> numbers) {
  size_t count = 0;
  for (const double number : numbers) count += IsNonZero(number);
  if (!IsWorthPacking(count, numbers.size())) return nullptr;
  const auto kept = std::make_shared<Bitmap>(numbers.size());
  for (uint64_t& word : kept->words()) {
    const std::span part = numbers.first(std::min(numbers.size(), Bitmap::kWordBits));
    uint64_t bits = 0;
    for (size_t i = 0; i < part.size(); ++i) bits |= IsNonZero(part[i]) << i;
    word = bits;
    numbers = numbers.subspan(part.size());
  }
  return kept;
}

template <class T>
void WriteAll(std::span<T> items, CodedOutputStream& output) {
  output.WriteRaw(items.data(), static_cast<int>(items.size_bytes()));
}

template <class T>
bool ReadAll(CodedInputStream& input, std::span<T> items) {
  return items.empty() || input.ReadRaw(items.data(), static_cast<int>(items.size_bytes()));
}

// Visits the positions of the numbers that travel, after the lead.
template <class Visitor>
void ForEachKept(const LongList& shape, const Bitmap& kept, Visitor visit) {
  const size_t lead = shape.lead();
  const size_t width = shape.width();
  if (width == 1) return kept.ForEach([&](size_t group) { visit(lead + group); });
  kept.ForEach([&](size_t group) {
    for (size_t k = 0; k < width; ++k) visit(lead + group * width + k);
  });
}

template <class T>
void WritePacked(const LongList& shape, const Bitmap& kept, std::span<const T> numbers,
                 CodedOutputStream& output) {
  WriteAll(kept.words(), output);
  WriteAll(numbers.first(shape.lead()), output);
  Buffer<T> buffer;
  size_t filled = 0;
  ForEachKept(shape, kept, [&](size_t position) {
    buffer[filled++] = numbers[position];
    if (filled < buffer.size()) return;
    WriteAll(std::span<T>(buffer), output);
    filled = 0;
  });
  WriteAll(std::span(buffer).first(filled), output);
}

template <class T>
bool ReadList(CodedInputStream& input, const LongList& shape, RepeatedField<T>* field) {
  if (field == nullptr || !field->empty()) return false;
  if (shape.width() == 0) return ReadAll(input, Allocate(field, shape.size()));
  if (shape.lead() > shape.size() || (shape.size() - shape.lead()) % shape.width() != 0) {
    return false;
  }
  Bitmap kept((shape.size() - shape.lead()) / shape.width());
  if (!ReadAll(input, kept.words()) || kept.HasStrays()) return false;
  const std::span numbers = AllocateZeros(field, shape.size());
  bool whole = ReadAll(input, numbers.first(shape.lead()));
  size_t unread = kept.Count() * shape.width();
  Buffer<T> buffer{};
  size_t next = buffer.size();
  ForEachKept(shape, kept, [&](size_t position) {
    if (next == buffer.size()) {
      const size_t count = std::min(unread, buffer.size());
      whole = whole && ReadAll(input, std::span(buffer).first(count));
      unread -= count;
      next = 0;
    }
    numbers[position] = buffer[next++];
  });
  return whole;
}

// Unpacked, they may be no larger than a message.
bool AreWithinLimit(const google::protobuf::RepeatedPtrField<LongList>& shapes) {
  uint64_t numbers = 0;
  for (const LongList& shape : shapes) numbers += shape.size();
  return numbers <= INT_MAX / sizeof(double);
}

}  // namespace

template <class T>
void LongLists::Add(size_t place, std::span<const T> numbers, std::shared_ptr<const Bitmap> kept,
                    size_t width, size_t lead) {
  List& list = lists_.emplace_back();
  list.numbers = numbers;
  list.shape.set_place(place);
  list.shape.set_size(numbers.size());
  if (!kept || lead + kept->size() * width != numbers.size()) return;
  if (!IsWorthPacking(kept->Count(), kept->size())) return;
  list.kept = std::move(kept);
  list.shape.set_width(width);
  list.shape.set_lead(lead);
}

LongLists::LongLists(const Dispatch& dispatch) {
  if (!dispatch.task) return;
  const std::span columns = View(dispatch.task->ascent().columns());
  if (columns.size() >= kLongList) {
    const size_t width = AscentColumnSize(dispatch.task->ascent().intercepts_size());
    Add(kAscentColumns, columns, dispatch.columns, width, 0);
  }
  const std::span point = View(PointOf(*dispatch.task));
  if (point.size() < kLongList) return;
  const std::shared_ptr held = dispatch.task->columns().empty() ? dispatch.columns : nullptr;
  const size_t outputs = held ? point.size() / (held->size() + 1) : 0;
  Add(kPoint, point, held, outputs, outputs);
  const std::span factor = View(dispatch.task->sweep().curvature().factor());
  if (!factor.empty()) Add(kFactor, factor, held, 1, 0);
}

LongLists::LongLists(internal::Report& report) {
  for (uint32_t place = 0; RepeatedField<double>* field = ListAt(report, place); ++place) {
    if (View(*field).size() < kLongList) continue;
    // Moving a field leaves its numbers where they are.
    const std::span numbers = View(taken_.emplace_back(std::move(*field)));
    Add(place, numbers, NonZeros(numbers), 1, 0);
    *report.add_long_lists() = lists_.back().shape;
  }
}

void LongLists::Abridge(const Task& task, internal::WireOrder& wire) const {
  for (const List& list : lists_) *wire.add_long_lists() = list.shape;
  Task& rest = *wire.mutable_task();
  *rest.mutable_columns() = task.columns();
  if (task.has_ascent()) return CopyAllBut({"columns"}, task.ascent(), rest.mutable_ascent());
  if (task.has_batch()) return CopyAllBut({"point"}, task.batch(), rest.mutable_batch());
  if (task.has_score()) return CopyAllBut({"point"}, task.score(), rest.mutable_score());
  CopyAllBut({"point", "curvature"}, task.sweep(), rest.mutable_sweep());
  if (!task.sweep().has_curvature()) return;
  CopyAllBut({"factor"}, task.sweep().curvature(), rest.mutable_sweep()->mutable_curvature());
}

size_t LongLists::unpacked_bytes() const {
  size_t bytes = 0;
  for (const List& list : lists_) {
    bytes += std::visit([](auto numbers) { return numbers.size_bytes(); }, list.numbers);
  }
  return bytes;
}

size_t LongLists::packed_bytes() const {
  size_t bytes = unpacked_bytes();
  for (const List& list : lists_) {
    if (!list.kept) continue;
    const size_t each = std::visit([](auto numbers) { return sizeof(numbers[0]); }, list.numbers);
    bytes += list.kept->words().size_bytes();
    bytes -= (list.kept->size() - list.kept->Count()) * list.shape.width() * each;
  }
  return bytes;
}

void LongLists::Write(CodedOutputStream& output) const {
  for (const List& list : lists_) {
    const auto write = [&](auto numbers) {
      if (!list.kept) return WriteAll(numbers, output);
      WritePacked(list.shape, *list.kept, numbers, output);
    };
    std::visit(write, list.numbers);
  }
}

bool ReadLongLists(CodedInputStream& input, internal::WireOrder& wire) {
  Task& task = *wire.mutable_task();
  const auto read = [&](const LongList& shape) {
    if (shape.place() == kPoint) return ReadList(input, shape, MutablePointOf(task));
    if (shape.place() == kAscentColumns && task.has_ascent()) {
      return ReadList(input, shape, task.mutable_ascent()->mutable_columns());
    }
    return shape.place() == kFactor && task.sweep().has_curvature() &&
           ReadList(input, shape, task.mutable_sweep()->mutable_curvature()->mutable_factor());
  };
  return AreWithinLimit(wire.long_lists()) && std::ranges::all_of(wire.long_lists(), read);
}

bool ReadLongLists(CodedInputStream& input, internal::Report& report) {
  const auto read = [&](const LongList& shape) {
    // With wider bits, a few bytes could have the server fill gigabytes with zeros.
    return shape.width() <= 1 && ReadList(input, shape, ListAt(report, shape.place()));
  };
  const bool sound =
      AreWithinLimit(report.long_lists()) && std::ranges::all_of(report.long_lists(), read);
  report.clear_long_lists();
  return sound;
}

size_t WireBytes(const Dispatch& dispatch) {
  const size_t whole =
      dispatch.order.ByteSizeLong() + (dispatch.task ? dispatch.task->ByteSizeLong() : 0);
  if (!dispatch.columns) return whole;
  const LongLists lists(dispatch);
  return whole - lists.unpacked_bytes() + lists.packed_bytes();
}

}  // namespace talweg
