#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "common/data/arrays/array_reader.h"

namespace talweg {

// Reads a dense or sparse matrix from an array file. Its rows get the entries that their LIBSVM
// text would, except that a nearly full matrix may keep its zeros.
class MatrixReader : public ArrayReader<PieceReader> {
 public:
  using ArrayReader::ArrayReader;

 private:
  absl::Status Parse(const internal::Piece& piece, ParsedRows& rows) override;
  // These fill in every stored entry of every row, and return whether all may stay: they are
  // finite, and none is a zero that has to go.
  template <class Value>
  absl::StatusOr<bool> ReadDense(ArrayFile::RowRange range, ParsedRows& rows);
  template <class Value, class Index>
  absl::StatusOr<bool> ReadSparse(ArrayFile::RowRange range, ParsedRows& rows);
  template <class Value>
  absl::StatusOr<bool> ReadValues(uint64_t first, size_t count, ParsedRows& rows);
  // Adds the labels, weights and offsets. Returns whether all rows have some weight.
  absl::StatusOr<bool> AddScalars(ParsedRows& rows);
  // Removes zeros and the rows without weight, and refuses values that are not finite.
  absl::Status Sift(ParsedRows& rows);

  std::optional<size_t> FindColumn(std::string_view name);

  std::vector<char> bytes_;
};

}  // namespace talweg
