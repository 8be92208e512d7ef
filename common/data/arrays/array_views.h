#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <shared_mutex>
#include <span>
#include <string>
#include <vector>

#include "common/data/arrays/array_file.h"

namespace talweg {

// Cells in the caller's memory. Strides are in bytes, and may be negative.
struct StridedCells {
  const char* data = nullptr;
  CellType type = CellType::kFloat32;
  uint64_t rows = 0;
  ptrdiff_t row_stride = 0;
  uint64_t width = 1;
  ptrdiff_t column_stride = 0;
};

struct ColumnView {
  std::string name;
  StridedCells cells;
  // Word k is the bytes [word_starts[k], word_starts[k + 1]) of `words`.
  std::span<const int64_t> word_starts;
  std::span<const char> words;
};

struct ArrayViews {
  ArraysKind kind = ArraysKind::kTable;
  uint64_t rows = 0;
  // Beside a matrix there may be "label", "weight" and "offset".
  std::vector<ColumnView> columns;

  uint64_t width = 0;
  bool zero_based = false;
  // A dense matrix, or the three lists of compressed sparse rows.
  StridedCells values;
  StridedCells starts;
  StridedCells indices;
};

// Presents arrays as a file without copying them: each read gathers the bytes that it asks for.
class GatheredFile : public File {
 public:
  // Fails if the arrays' lengths do not fit together. Their content is for the reader to check.
  static absl::StatusOr<std::shared_ptr<GatheredFile>> Make(const ArrayViews& views);

  uint64_t size() const override { return size_; }
  absl::Status Read(uint64_t offset, std::span<char> out) const override;

  // Waits for the reads in progress and fails all later ones. The arrays may then be freed.
  void Revoke();

 private:
  // Stores the first row of each of its fields, then the second row of each, and so on.
  struct Section {
    void Gather(uint64_t offset, std::span<char> out) const;
    void GatherRows(uint64_t first, size_t count, char* out) const;

    uint64_t begin = 0;
    uint64_t size = 0;
    size_t row_bytes = 0;
    std::vector<StridedCells> fields;
    const char* plain = nullptr;  // Set if the bytes lie in memory as they do in the file.
  };

  void AddBytes(std::span<const char> bytes);
  void AddFields(std::vector<StridedCells> fields);

  std::string head_;
  std::vector<Section> sections_;
  uint64_t size_ = 0;
  mutable std::shared_mutex mutex_;
  bool revoked_ = false;
};

}  // namespace talweg
