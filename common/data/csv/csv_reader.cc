#include "common/data/csv/csv_reader.h"

#include <algorithm>

#include "common/base/text.h"

namespace talweg {
namespace {

using Feature = v1::Encoding::Column;

}  // namespace

absl::Status CsvReader::Parse(const internal::Piece& piece, ParsedRows& rows) {
  RETURN_IF_ERROR(window().Load(piece.begin(), piece.end() - piece.begin()));
  Start(piece, !has_spellings() || IsUtf8(window().text()), rows);

  const CsvSyntax syntax = SyntaxOf(table(), layout().options());
  const PieceStops stops{Stops::OfDigits(window().text(), syntax.separator, digit_bits_),
                         Stops::OfCells(window().text(), syntax.separator, cell_bits_)};
  // A row of empty cells has no label to learn from, but later predictions would shift without it.
  const bool skips_empty_rows = needs_labels();
  CsvCursor cursor(window(), window().text(), syntax);
  while (skips_empty_rows ? cursor.NextRow() : cursor.NextLine()) {
    if (!skips_empty_rows && cursor.AtEmptyRow()) ++rows.empty_rows;
    if (steps().size() > 1 && cursor.SkipRowIfItIs(table().header())) continue;
    RETURN_IF_ERROR(TakeRow(stops, cursor, rows));
    if (TooManyBadRows(rows)) break;
  }
  return absl::OkStatus();
}

absl::Status CsvReader::TakeRow(PieceStops stops, CsvCursor& cursor, ParsedRows& rows) {
  const char* start = cursor.place();
  const EntryWriter::Position position = writer().position();
  const size_t stray_words = rows.stray_words.size();
  RowScalars scalars;
  const absl::Status fault = ParseCells(stops, cursor, scalars, rows);
  std::vector<std::string> cells;
  if (!fault.ok() || !table().kept().empty()) {
    cursor.MoveTo(start);
    // After a faulty quote there is no telling where the next row starts, so it ends the reading.
    ASSIGN_OR_RETURN(cells, cursor.ReadCells());
    cells.resize(std::max(cells.size(), steps().size()));
    for (const uint32_t place : table().kept()) rows.kept.push_back(cells[place]);
  }
  if (!fault.ok() || scalars.weight == 0) {
    writer().Rewind(position);
    rows.stray_words.resize(stray_words);
    DropUnfinishedRow(rows);
    if (!fault.ok() && !HasNoWeight(cells)) return SkipBadRow(fault, rows);
    rows.weightless.push_back(rows.size());
    return absl::OkStatus();
  }
  EndRow(scalars, rows);
  return absl::OkStatus();
}

absl::Status CsvReader::ParseCells(PieceStops stops, CsvCursor& cursor, RowScalars& scalars,
                                   ParsedRows& rows) {
  const char* start = cursor.place();
  const auto wrong_width = [&](size_t cells) {
    return window().ErrorAt(start, "the table has {} columns, but the row {} has {}",
                            steps().size(), Quoted({start, LineEnd(start)}), cells);
  };
  MakeRoomFor(0, rows);
  const bool has_point = decimal() != v1::DataOptions::COMMA;
  for (size_t s = 0; s < steps().size(); ++s) {
    if (s > 0 && !cursor.NextCell()) return wrong_width(s);
    const Step& step = steps()[s];
    const char* place = cursor.place();
    if (double value = 0; step.type == Feature::NUMBER && has_point && !step.crossed &&
                          cursor.ReadBareNumber(stops.digits, value)) {
      if (!doubts_points() || std::find(place, cursor.place(), '.') == cursor.place()) {
        writer().AddNumber(step.position, value);
        continue;
      }
      cursor.MoveTo(place);
    }
    const bool in_run = step.categories > 0 && is_utf8();
    const size_t bare =
        cursor.ReadBareCells(stops.cells, std::span(cells_).first(in_run ? step.categories : 1));
    if (in_run && bare > 0) {
      writer().AddCategories(step.position, std::span(cells_).first(bare));
      s += bare - 1;
      continue;
    }
    std::string_view cell = cells_[0];
    if (bare == 0) {
      ASSIGN_OR_RETURN(cell, cursor.ReadCell());
    }
    if (step.role == Column::LABEL) {
      RETURN_IF_ERROR(AddLabel(cell, NumberIn(cell), place, rows));
    } else if (step.role == Column::FEATURE) {
      RETURN_IF_ERROR(AddFeatures(step, cell, place, rows));
    } else if (step.role != Column::SKIPPED) {
      RETURN_IF_ERROR(AddScalar(step, cell, place, scalars));
    }
  }
  if (cursor.NextCell()) {
    ASSIGN_OR_RETURN(const std::vector<std::string> extra, cursor.ReadCells());
    if (!extra.empty()) return wrong_width(steps().size() + extra.size());
  }
  AddCrosses();
  return absl::OkStatus();
}

// A row of weight 0 counts as deleted, with whatever faults it has.
bool CsvReader::HasNoWeight(const std::vector<std::string>& cells) const {
  const auto weight = std::ranges::find(steps(), Column::WEIGHT, &Step::role);
  return weight != steps().end() && cells.size() == steps().size() &&
         ParseCellNumber(cells[weight - steps().begin()], decimal()) == 0.0;
}

}  // namespace talweg
