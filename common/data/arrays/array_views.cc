#include "common/data/arrays/array_views.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "common/base/text.h"

namespace talweg {
namespace {

// The rows of one pass over the columns stay in the cache.
constexpr size_t kTileBytes = 128 << 10;

template <class T>
std::string_view BytesOf(const T& item) {
  return {reinterpret_cast<const char*>(&item), sizeof(T)};
}

template <size_t kBytes>
void CopyStrided(const char* from, ptrdiff_t from_stride, size_t count, char* to,
                 size_t to_stride) {
  for (size_t i = 0; i < count; ++i) {
    std::memcpy(to + i * to_stride, from + static_cast<ptrdiff_t>(i) * from_stride, kBytes);
  }
}

absl::Status CheckLengths(const ArrayViews& views) {
  for (const ColumnView& column : views.columns) {
    if (column.cells.rows != views.rows) {
      return BadInput("the column {} has {} rows, but the data has {}", Quoted(column.name),
                      column.cells.rows, views.rows);
    }
    if (!std::in_range<uint16_t>(column.name.size())) {
      return BadInput("the column name {} is over the limit of 65535 bytes", Quoted(column.name));
    }
    if (HasWords(column.cells.type) && !std::in_range<int32_t>(column.word_starts.size() - 1)) {
      return BadInput("the column {} has too many words, or no list of them", Quoted(column.name));
    }
  }
  if (views.kind == ArraysKind::kDense && views.values.rows != views.rows) {
    return BadInput("the matrix has {} rows, but the data has {}", views.values.rows, views.rows);
  }
  if (views.kind == ArraysKind::kSparse &&
      (views.starts.rows != views.rows + 1 || views.indices.rows != views.values.rows ||
       views.starts.type != views.indices.type)) {
    return BadInput("the three arrays of the sparse matrix do not fit together");
  }
  return absl::OkStatus();
}

std::string HeadOf(const ArrayViews& views) {
  std::string columns;
  std::string names;
  for (const ColumnView& view : views.columns) {
    ArrayColumnHeader column{.name_bytes = static_cast<uint16_t>(view.name.size()),
                             .type = view.cells.type};
    if (HasWords(column.type)) {
      column.words = view.word_starts.size() - 1;
      column.word_bytes = view.words.size();
    }
    columns += BytesOf(column);
    names += view.name;
  }
  ArraysHeader header{.columns = static_cast<uint32_t>(views.columns.size()),
                      .rows = views.rows,
                      .width = views.width,
                      .kind = views.kind,
                      .value_type = views.values.type,
                      .first_index = static_cast<uint8_t>(views.zero_based ? 0 : 1),
                      .name_bytes = static_cast<uint32_t>(names.size())};
  if (views.kind == ArraysKind::kSparse) {
    header.entries = views.values.rows;
    header.index_type = views.indices.type;
  }
  return std::string(BytesOf(header)) + columns + names;
}

}  // namespace

absl::StatusOr<std::shared_ptr<GatheredFile>> GatheredFile::Make(const ArrayViews& views) {
  RETURN_IF_ERROR(CheckLengths(views));
  auto file = std::make_shared<GatheredFile>();
  file->head_ = HeadOf(views);
  file->AddBytes(file->head_);
  std::vector<StridedCells> record;
  record.reserve(views.columns.size());
  for (const ColumnView& column : views.columns) record.push_back(column.cells);
  file->AddFields(std::move(record));
  if (views.kind == ArraysKind::kSparse) {
    file->AddFields({views.starts});
    file->AddFields({views.indices});
  }
  if (views.kind != ArraysKind::kTable) file->AddFields({views.values});
  for (const ColumnView& column : views.columns) {
    if (!HasWords(column.cells.type)) continue;
    const std::span starts = column.word_starts;
    file->AddBytes({reinterpret_cast<const char*>(starts.data()), starts.size_bytes()});
    file->AddBytes(column.words);
  }
  return file;
}

void GatheredFile::AddBytes(std::span<const char> bytes) {
  if (bytes.empty()) return;
  sections_.push_back({.begin = size_, .size = bytes.size(), .plain = bytes.data()});
  size_ += bytes.size();
}

void GatheredFile::AddFields(std::vector<StridedCells> fields) {
  size_t row_bytes = 0;
  for (const StridedCells& field : fields) row_bytes += field.width * CellBytes(field.type);
  if (row_bytes == 0 || fields[0].rows == 0) return;
  const StridedCells first = fields[0];
  const uint64_t size = first.rows * row_bytes;
  if (fields.size() == 1 && (first.rows == 1 || std::cmp_equal(first.row_stride, row_bytes)) &&
      (first.width == 1 || std::cmp_equal(first.column_stride, CellBytes(first.type)))) {
    return AddBytes({first.data, size});
  }
  sections_.push_back({size_, size, row_bytes, std::move(fields)});
  size_ += size;
}

void GatheredFile::Section::GatherRows(uint64_t first, size_t count, char* out) const {
  for (const StridedCells& field : fields) {
    const size_t bytes = CellBytes(field.type);
    const char* cells = field.data + static_cast<ptrdiff_t>(first) * field.row_stride;
    for (size_t j = 0; j < field.width; ++j, out += bytes) {
      const char* column = cells + static_cast<ptrdiff_t>(j) * field.column_stride;
      (bytes == 4 ? CopyStrided<4> : CopyStrided<8>)(column, field.row_stride, count, out,
                                                     row_bytes);
    }
  }
}

void GatheredFile::Section::Gather(uint64_t offset, std::span<char> out) const {
  if (plain != nullptr) {
    std::memcpy(out.data(), plain + offset, out.size());
    return;
  }
  const size_t tile_rows = std::max<size_t>(kTileBytes / row_bytes, 16);
  while (!out.empty()) {
    const size_t skipped = offset % row_bytes;
    size_t bytes = std::min(out.size() / row_bytes, tile_rows) * row_bytes;
    if (skipped == 0 && bytes > 0) {
      GatherRows(offset / row_bytes, bytes / row_bytes, out.data());
    } else {
      std::string row(row_bytes, '\0');
      GatherRows(offset / row_bytes, 1, row.data());
      bytes = row.copy(out.data(), out.size(), skipped);
    }
    offset += bytes;
    out = out.subspan(bytes);
  }
}

absl::Status GatheredFile::Read(uint64_t offset, std::span<char> out) const {
  if (offset > size_ || out.size() > size_ - offset) {
    return absl::OutOfRangeError("read past the end of a file");
  }
  const std::shared_lock lock(mutex_);
  if (revoked_) return absl::FailedPreconditionError("the arrays of the job have been freed");
  auto section = std::ranges::upper_bound(sections_, offset, {}, &Section::begin) - 1;
  for (; !out.empty(); ++section) {
    const size_t bytes = std::min<uint64_t>(out.size(), section->begin + section->size - offset);
    section->Gather(offset - section->begin, out.first(bytes));
    offset += bytes;
    out = out.subspan(bytes);
  }
  return absl::OkStatus();
}

void GatheredFile::Revoke() {
  const std::scoped_lock lock(mutex_);
  revoked_ = true;
}

}  // namespace talweg
