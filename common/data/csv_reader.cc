#include "common/data/csv_reader.h"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/text.h"
#include "common/data/cell.h"
#include "common/data/number.h"

namespace talweg {

absl::Status CsvReader::Parse(const internal::Piece& piece, ParsedRows& rows) {
  const internal::FileLayout& file = layout().files(static_cast<int>(piece.file()));
  const internal::TableLayout& table = layout().tables(static_cast<int>(file.table()));
  RETURN_IF_ERROR(window().Load(piece.begin(), piece.end() - piece.begin()));
  const Stops stops(window().text(), table.separator()[0], stop_bits_);
  CsvCursor cursor(window(), window().text(), table.separator()[0]);
  while (cursor.NextRow()) RETURN_IF_ERROR(ParseRow(table, stops, cursor, rows));
  rows.labels.resize(rows.starts.size() - 1);  // The table may have no label.
  return absl::OkStatus();
}

absl::Status CsvReader::ParseRow(const internal::TableLayout& table, Stops stops, CsvCursor& cursor,
                                 ParsedRows& rows) {
  const char* start = cursor.place();
  const int width = table.columns_size();
  const auto wrong_width = [&](size_t cells) {
    return window().ErrorAt(start, "the header has {} columns, but the row {} has {}", width,
                            Quoted({start, LineEnd(start)}), cells);
  };
  size_t entry = rows.starts.back();
  MakeRoom(entry + width, rows);
  for (int i = 0; i < width; ++i) {
    if (i > 0 && !cursor.NextCell()) return wrong_width(i);
    const Column& column = table.columns(i);
    if (column.role() != Column::NUMBER) {
      RETURN_IF_ERROR(ParseOtherCell(column, cursor, rows));
      continue;
    }
    double value = 0;
    if (!cursor.ReadBareNumber(stops, value)) {
      ASSIGN_OR_RETURN(value, ParseNumberCell(column, cursor));
    }
    rows.keys[entry] = column.key();
    rows.values[entry] = value;
    entry += value != 0 ? 1 : 0;
  }
  if (cursor.NextCell()) {
    ASSIGN_OR_RETURN(const std::vector<std::string> extra, cursor.ReadCells());
    if (!extra.empty()) return wrong_width(width + extra.size());
  }
  rows.starts.push_back(static_cast<uint32_t>(entry));
  return absl::OkStatus();
}

absl::Status CsvReader::ParseOtherCell(const Column& column, CsvCursor& cursor, ParsedRows& rows) {
  const char* place = cursor.place();
  if (column.role() == Column::SKIPPED || column.role() == Column::LABEL) {
    ASSIGN_OR_RETURN(const std::string_view cell, cursor.ReadCell());
    return column.role() == Column::LABEL ? AddLabel(cell, place, rows) : absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const double value, ParseNumberCell(column, cursor));
  if (column.role() == Column::WEIGHT && value < 0) {
    return window().ErrorAt(place, "the weight {} is negative", Quoted({place, cursor.place()}));
  }
  (column.role() == Column::WEIGHT ? rows.weights : rows.offsets).push_back(value);
  return absl::OkStatus();
}

absl::StatusOr<double> CsvReader::ParseNumberCell(const Column& column, CsvCursor& cursor) {
  const char* place = cursor.place();
  ASSIGN_OR_RETURN(const std::string_view cell, cursor.ReadCell());
  if (const std::optional<double> value = ParseNumber(cell)) return *value;
  const v1::DataOptions& options = layout().options();
  std::string_view name =
      column.role() == Column::WEIGHT ? options.weight_column() : options.offset_column();
  if (column.role() == Column::NUMBER)
    name = layout().feature_names(static_cast<int>(column.key()));
  return window().ErrorAt(place, "the value {} in the column {} {}", Quoted(cell), Quoted(name),
                          WhyNotANumber(cell));
}

}  // namespace talweg
