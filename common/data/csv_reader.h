#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/data/cell.h"
#include "common/data/csv_syntax.h"
#include "common/data/entry_writer.h"
#include "common/data/piece_reader.h"

namespace talweg {

// Reads the rows of a table. Numbers that are zero get no entry.
class CsvReader : public PieceReader {
 public:
  CsvReader(const internal::DataLayout& layout, const FileSource& source, LabelRule rule);

 private:
  using Column = internal::TableLayout::Column;

  // What to do with the cell at one place.
  struct Step {
    Column::Role role;
    v1::Encoding::Column::Type type;
    uint32_t position;  // In the encoding.
    bool crossed;
  };

  // What a row has besides its entries and its label.
  struct RowScalars {
    double weight = 1;
    double offset = 0;
  };

  absl::Status Parse(const internal::Piece& piece, ParsedRows& rows) override;
  void Plan(const internal::TableLayout& table);
  // Takes a row, or else leaves no trace of it in `rows`.
  absl::Status TakeRow(Stops stops, CsvCursor& cursor, ParsedRows& rows);
  absl::Status ParseCells(Stops stops, CsvCursor& cursor, RowScalars& scalars, ParsedRows& rows);
  // These get the cell, and where it stands in the window.
  absl::Status AddFeatures(const Step& step, std::string_view cell, const char* place,
                           ParsedRows& rows);
  absl::Status AddScalar(const Step& step, std::string_view cell, const char* place,
                         RowScalars& scalars);
  std::optional<double> NumberIn(std::string_view cell) const;
  absl::Status NotANumber(std::string_view cell, const char* place, const std::string& column,
                          std::string_view advice);
  bool HasNoWeight(const std::vector<std::string>& cells) const;
  void MakeRoomFor(size_t entries, ParsedRows& rows) const;

  const v1::Encoding& encoding_;
  bool has_spellings_ = false;
  std::vector<bool> crossed_;
  std::vector<std::string> joints_;  // For each cross.

  // Of the present piece.
  const internal::TableLayout* table_ = nullptr;
  std::vector<Step> steps_;
  Decimal decimal_ = v1::DataOptions::DECIMAL_UNSPECIFIED;
  // Between semicolons, "1.200" may well be 1200 until something settles the decimal mark.
  bool doubts_points_ = false;
  bool is_utf8_ = true;

  EntryWriter writer_;
  std::vector<std::string> crossed_values_;  // For each column of the encoding.
  std::vector<uint8_t> stop_bits_;
};

}  // namespace talweg
