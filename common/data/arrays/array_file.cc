#include "common/data/arrays/array_file.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "common/data/csv/csv_syntax.h"

namespace talweg {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are stored as they lie");

// Hands out the bytes of a file in order, and notes whether they were too few.
class Allotment {
 public:
  explicit Allotment(uint64_t size) : size_(size) {}

  uint64_t Take(uint64_t count, uint64_t bytes_each) {
    fits_ = fits_ && (bytes_each == 0 || count <= (size_ - used_) / bytes_each);
    return fits_ ? std::exchange(used_, used_ + count * bytes_each) : 0;
  }
  bool fits() const { return fits_; }
  bool is_exact() const { return fits_ && used_ == size_; }

 private:
  uint64_t size_;
  uint64_t used_ = 0;
  bool fits_ = true;
};

bool MakesSense(const ArraysHeader& header, uint64_t file_size) {
  const bool is_table = header.kind == ArraysKind::kTable;
  return header.version > 0 && header.kind <= ArraysKind::kSparse &&
         header.value_type <= CellType::kFloat64 &&
         (header.index_type == CellType::kInt32 || header.index_type == CellType::kInt64) &&
         header.first_index <= 1 && header.rows <= file_size && header.width < uint64_t{1} << 60 &&
         (is_table ? header.columns > 0 : header.width > 0);
}

absl::Status ReadColumns(Allotment& bytes, ArrayFile& arrays) {
  const ArraysHeader& header = arrays.header;
  if (header.columns > kMaxColumns) {
    return BadInput("{} has {} columns; the limit is {}", arrays.name, header.columns, kMaxColumns);
  }
  const uint64_t columns_at = bytes.Take(header.columns, sizeof(ArrayColumnHeader));
  const uint64_t names_at = bytes.Take(header.name_bytes, 1);
  if (!bytes.fits()) return BadInput("{} is cut off inside its header", arrays.name);
  std::vector<ArrayColumnHeader> columns;
  std::vector<char> all_names;
  RETURN_IF_ERROR(arrays.Read(columns_at, header.columns, columns));
  RETURN_IF_ERROR(arrays.Read(names_at, header.name_bytes, all_names));
  std::string_view names(all_names.data(), all_names.size());
  for (const ArrayColumnHeader& column : columns) {
    if (column.type > CellType::kWord || column.name_bytes > names.size()) {
      return arrays.Damaged("its list of columns makes no sense");
    }
    arrays.columns.push_back(
        {column, std::string(names.substr(0, column.name_bytes)), arrays.record_bytes});
    names.remove_prefix(column.name_bytes);
    arrays.record_bytes += CellBytes(column.type);
  }
  return absl::OkStatus();
}

void LocateParts(Allotment& bytes, ArrayFile& arrays) {
  const ArraysHeader& header = arrays.header;
  arrays.records_at = bytes.Take(header.rows, arrays.record_bytes);
  if (header.kind == ArraysKind::kDense) {
    arrays.values_at = bytes.Take(header.rows, header.width * CellBytes(header.value_type));
  } else if (header.kind == ArraysKind::kSparse) {
    arrays.starts_at = bytes.Take(header.rows + 1, CellBytes(header.index_type));
    arrays.indices_at = bytes.Take(header.entries, CellBytes(header.index_type));
    arrays.values_at = bytes.Take(header.entries, CellBytes(header.value_type));
  }
  for (ArrayFile::Column& column : arrays.columns) {
    if (!HasWords(column.type)) continue;
    column.word_starts_at = bytes.Take(uint64_t{column.words} + 1, sizeof(uint64_t));
    column.words_at = bytes.Take(column.word_bytes, 1);
  }
}

}  // namespace

absl::StatusOr<ArrayFile> ArrayFile::Open(std::shared_ptr<const File> file, std::string name) {
  const uint64_t size = file->size();
  ArrayFile arrays{.file = std::move(file), .name = std::move(name)};
  ArraysHeader& header = arrays.header;
  Allotment bytes(size);
  bytes.Take(1, sizeof(header));
  if (!bytes.fits()) return BadInput("{} is cut off inside its header", arrays.name);
  RETURN_IF_ERROR(arrays.file->Read(0, {reinterpret_cast<char*>(&header), sizeof(header)}));
  if (header.magic != kArraysMagic) return BadInput("{} does not hold arrays", arrays.name);
  if (header.version > kArraysVersion) {
    return BadInput("{} needs a newer talweg: it has format version {}, and this one reads {}",
                    arrays.name, header.version, kArraysVersion);
  }
  if (!MakesSense(header, size)) return arrays.Damaged("its header makes no sense");
  RETURN_IF_ERROR(ReadColumns(bytes, arrays));
  LocateParts(bytes, arrays);
  if (!bytes.fits()) return BadInput("{} is cut off: its header promises more", arrays.name);
  if (!bytes.is_exact()) return arrays.Damaged("it is longer than its header promises");
  return arrays;
}

ArrayFile::RowRange ArrayFile::RowsOf(const internal::Piece& piece) const {
  const uint64_t size = file->size();
  const auto row_at = [&](uint64_t offset) {
    return static_cast<uint64_t>(static_cast<__uint128_t>(std::min(offset, size)) * header.rows /
                                 size);
  };
  return {row_at(piece.begin()), row_at(piece.end())};
}

}  // namespace talweg
