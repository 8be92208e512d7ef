#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/data/files/file.h"
#include "talweg/internal/data.pb.h"

// Matrices and tables in binary. docs/array-format.md describes the bytes.
namespace talweg {

inline constexpr std::array<char, 8> kArraysMagic = {'\x89', 'T', 'A', 'L', 'A', 'R', 'R', '\n'};
inline constexpr uint32_t kArraysVersion = 1;

enum class ArraysKind : uint8_t { kTable, kDense, kSparse };

// The last two are 32-bit places in a list of words, or negative for a missing value. A column of
// kWord is judged as one in a CSV file is; one of kCategory is taken as it is.
enum class CellType : uint8_t { kFloat32, kFloat64, kInt32, kInt64, kCategory, kWord };

inline bool HasWords(CellType type) { return type >= CellType::kCategory; }
inline size_t CellBytes(CellType type) {
  return type == CellType::kFloat64 || type == CellType::kInt64 ? 8 : 4;
}

template <class T>
T LoadUnaligned(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

struct ArraysHeader {
  std::array<char, 8> magic = kArraysMagic;
  uint32_t version = kArraysVersion;
  uint32_t columns = 0;
  uint64_t rows = 0;
  uint64_t width = 0;    // Of a matrix.
  uint64_t entries = 0;  // Of a sparse matrix.
  ArraysKind kind = ArraysKind::kTable;
  CellType value_type = CellType::kFloat32;
  CellType index_type = CellType::kInt32;
  uint8_t first_index = 0;  // The LIBSVM index of a matrix's first column.
  uint32_t name_bytes = 0;
};
static_assert(sizeof(ArraysHeader) == 48);

struct ArrayColumnHeader {
  uint64_t word_bytes = 0;
  uint32_t words = 0;
  uint16_t name_bytes = 0;
  CellType type = CellType::kFloat32;
  uint8_t unused = 0;
};
static_assert(sizeof(ArrayColumnHeader) == 16);

// Where the parts of a file lie. They add up to its size, but their content is still unchecked.
struct ArrayFile {
  struct Column : ArrayColumnHeader {
    std::string name;
    size_t place = 0;  // Within a record.
    uint64_t word_starts_at = 0;
    uint64_t words_at = 0;
  };
  struct RowRange {
    size_t size() const { return end - begin; }

    uint64_t begin = 0;
    uint64_t end = 0;
  };

  // A foreign, newer, cut-off or damaged file is InvalidArgument.
  static absl::StatusOr<ArrayFile> Open(std::shared_ptr<const File> file, std::string name);

  // Rows count as spread evenly over the file's bytes, so it can be cut anywhere.
  RowRange RowsOf(const internal::Piece& piece) const;

  // Replaces `items`.
  template <class T>
  absl::Status Read(uint64_t offset, size_t count, std::vector<T>& items) const {
    items.resize(count);
    if (count == 0) return absl::OkStatus();
    return file->Read(offset, {reinterpret_cast<char*>(items.data()), count * sizeof(T)});
  }

  absl::Status Damaged(std::string_view cause) const {
    return BadInput("{} is damaged: {}", name, cause);
  }
  // Rows and columns are counted from 0, as in the programs that make arrays.
  absl::Status ErrorInRow(uint64_t row, std::string_view cause) const {
    return BadInput("{}, row {}: {}", name, row, cause);
  }

  std::shared_ptr<const File> file;
  std::string name;
  ArraysHeader header;
  std::vector<Column> columns;
  size_t record_bytes = 0;
  uint64_t records_at = 0;
  uint64_t starts_at = 0;
  uint64_t indices_at = 0;
  uint64_t values_at = 0;
};

}  // namespace talweg
