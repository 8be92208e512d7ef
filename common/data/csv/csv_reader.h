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
  struct PieceStops {
    Stops digits;
    Stops cells;
  };

  absl::Status Parse(const internal::Piece& piece, ParsedRows& rows) override;
  // Takes a row, or else leaves no trace of it in `rows`.
  absl::Status TakeRow(PieceStops stops, CsvCursor& cursor, ParsedRows& rows);
  absl::Status ParseCells(PieceStops stops, CsvCursor& cursor, RowScalars& scalars,
                          ParsedRows& rows);
  bool HasNoWeight(const std::vector<std::string>& cells) const;

  std::vector<uint8_t> digit_bits_;
  std::vector<uint8_t> cell_bits_;
  std::array<std::string_view, kLongestRun> cells_;
};

}  // namespace talweg
