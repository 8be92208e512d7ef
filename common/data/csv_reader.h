#pragma once

#include <cstdint>
#include <vector>

#include "common/data/csv_syntax.h"
#include "common/data/piece_reader.h"

namespace talweg {

// Reads the rows of a table. Cells that hold zero get no entry.
class CsvReader : public PieceReader {
 public:
  using PieceReader::PieceReader;

 private:
  using Column = internal::TableLayout::Column;

  absl::Status Parse(const internal::Piece& piece, ParsedRows& rows) override;
  absl::Status ParseRow(const internal::TableLayout& table, Stops stops, CsvCursor& cursor,
                        ParsedRows& rows);
  // For all roles but NUMBER.
  absl::Status ParseOtherCell(const Column& column, CsvCursor& cursor, ParsedRows& rows);
  absl::StatusOr<double> ParseNumberCell(const Column& column, CsvCursor& cursor);

  std::vector<uint8_t> stop_bits_;
};

}  // namespace talweg
