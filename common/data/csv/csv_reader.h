#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "common/data/csv/csv_syntax.h"
#include "common/data/tables/table_reader.h"

namespace talweg {

// Reads the rows of a table from text.
class CsvReader : public TableReader {
 public:
  using TableReader::TableReader;

 private:
  absl::Status Parse(const internal::Piece& piece, ParsedRows& rows) override;
  // Takes a row, or else leaves no trace of it in `rows`.
  absl::Status TakeRow(Stops stops, CsvCursor& cursor, ParsedRows& rows);
  absl::Status ParseCells(Stops stops, CsvCursor& cursor, RowScalars& scalars, ParsedRows& rows);
  bool HasNoWeight(const std::vector<std::string>& cells) const;

  std::vector<uint8_t> stop_bits_;
  std::array<std::string_view, kLongestRun> cells_;
};

}  // namespace talweg
