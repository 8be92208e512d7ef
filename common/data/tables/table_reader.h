#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/data/piece_reader.h"
#include "common/data/tables/cell.h"
#include "common/data/tables/entry_writer.h"

namespace talweg {

// How the cells of a table become features, however it is stored. Numbers that are zero get no
// entry.
class TableReader : public PieceReader {
 public:
  TableReader(const internal::DataLayout& layout, const FileSource& source, LabelRule rule);

 protected:
  using Column = internal::TableLayout::Column;

  // What to do with the cell at one place.
  struct Step {
    Column::Role role;
    v1::Encoding::Column::Type type;
    uint32_t position;  // In the encoding.
    bool crossed;
    // So many places from here on hold uncrossed categories, with one position after another.
    uint32_t categories = 0;
  };
  static constexpr uint32_t kLongestRun = 64;

  // What a row has besides its entries and its label.
  struct RowScalars {
    double weight = 1;
    double offset = 0;
  };

  // Unless the whole piece `is_utf8`, each cell is checked.
  void Start(const internal::Piece& piece, bool is_utf8, ParsedRows& rows);

  // And for all that the rest of the row may add, apart from words.
  void MakeRoomFor(size_t entries, ParsedRows& rows) const {
    MakeRoom(writer_.position().entry + entries + (2 * steps_.size()) + joints_.size(), rows);
    if (has_spellings_ && rows.origins.size() < rows.keys.size()) {
      rows.origins.resize(rows.keys.size());
    }
  }
  // These get the cell, and where it stands in the window.
  absl::Status AddFeatures(const Step& step, std::string_view cell, const char* place,
                           ParsedRows& rows);
  absl::Status AddScalar(const Step& step, std::string_view cell, const char* place,
                         RowScalars& scalars);
  // Whether the finite value is in range, and so was added.
  static bool TakesScalar(const Step& step, double value, RowScalars& scalars);
  // After the last cell of a row.
  void AddCrosses();
  void EndRow(const RowScalars& scalars, ParsedRows& rows) const;
  std::optional<double> NumberIn(std::string_view cell) const;

  bool has_spellings() const { return has_spellings_; }
  EntryWriter& writer() { return writer_; }
  // Of the present piece.
  const internal::TableLayout& table() const { return *table_; }
  std::span<const Step> steps() const { return steps_; }
  Decimal decimal() const { return decimal_; }
  bool doubts_points() const { return doubts_points_; }
  bool is_utf8() const { return is_utf8_; }

 private:
  void Plan(const internal::TableLayout& table);
  absl::Status NotANumber(std::string_view cell, const char* place, const std::string& column,
                          std::string_view advice);

  const v1::Encoding& encoding_;
  bool has_spellings_ = false;
  std::vector<bool> crossed_;
  std::vector<std::string> joints_;  // For each cross.

  const internal::TableLayout* table_ = nullptr;
  std::vector<Step> steps_;
  Decimal decimal_ = v1::DataOptions::DECIMAL_UNSPECIFIED;
  // Between semicolons, "1.200" may well be 1200 until something settles the decimal mark.
  bool doubts_points_ = false;
  bool is_utf8_ = true;

  EntryWriter writer_;
  std::vector<std::string> crossed_values_;  // For each column of the encoding.
};

}  // namespace talweg
