#pragma once

#include "common/data/arrays/array_reader.h"
#include "common/data/tables/table_reader.h"

namespace talweg {

// Reads the rows of a table from an array file. They get the entries that their CSV would.
class ArrayTableReader : public ArrayReader<TableReader> {
 public:
  using ArrayReader::ArrayReader;

 private:
  absl::Status Parse(const internal::Piece& piece, ParsedRows& rows) override;
  absl::Status TakeRow(size_t row, ParsedRows& rows);
  absl::Status TakeScalar(const Step& step, size_t row, size_t column, RowScalars& scalars);
};

}  // namespace talweg
