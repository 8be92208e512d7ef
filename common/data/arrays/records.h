#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/data/arrays/array_file.h"

namespace talweg {

// The cells of some rows of an array file, with the words that they refer to. Rows are counted
// from the first one that is loaded.
class ArrayRecords {
 public:
  // Does nothing if that file is open already.
  absl::Status Open(const std::shared_ptr<const File>& file, const std::string& name);
  absl::Status Load(ArrayFile::RowRange rows);

  const ArrayFile& file() const { return file_; }
  size_t size() const { return rows_.size(); }

  // NaN for a missing value, and for any word.
  double Number(size_t row, size_t column) const {
    const char* cell = Cell(row, column);
    switch (file_.columns[column].type) {
      case CellType::kFloat32:
        return LoadUnaligned<float>(cell);
      case CellType::kFloat64:
        return LoadUnaligned<double>(cell);
      case CellType::kInt32:
        return LoadUnaligned<int32_t>(cell);
      case CellType::kInt64:
        return static_cast<double>(LoadUnaligned<int64_t>(cell));
      default:
        return NAN;
    }
  }

  // UTF-8. Nothing for a missing value, and for any number.
  std::optional<std::string_view> Word(size_t row, size_t column) const;

  // The cell as a CSV file would have it. Valid until the next call.
  std::string_view Text(size_t row, size_t column);

  // Adds the file and the row to the cause of a fault.
  absl::Status Blame(size_t row, std::string_view cause) const {
    return file_.ErrorInRow(rows_.begin + row, cause);
  }

 private:
  // The words from `first` on.
  struct Words {
    uint32_t first = 0;
    std::vector<uint64_t> starts;
    std::vector<char> bytes;
  };

  const char* Cell(size_t row, size_t column) const {
    return &bytes_[row * file_.record_bytes + file_.columns[column].place];
  }
  absl::Status LoadWords(size_t column);
  absl::Status ReadWords(size_t column, uint32_t first, uint32_t count, Words& words) const;

  ArrayFile file_;
  ArrayFile::RowRange rows_;
  std::vector<char> bytes_;
  std::vector<Words> words_;  // For each column.
  std::string text_;
};

}  // namespace talweg
