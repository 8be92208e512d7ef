#include "common/data/csv_reader.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "common/base/text.h"
#include "common/data/feature_keys.h"

namespace talweg {
namespace {

using Feature = v1::Encoding::Column;

// These keep a piece's entries and spellings countable in 32 bits.
constexpr size_t kLongestText = size_t{16} << 20;
constexpr size_t kMostSpellingBytes = size_t{2} << 30;

}  // namespace

CsvReader::CsvReader(const internal::DataLayout& layout, const FileSource& source, LabelRule rule)
    : PieceReader(layout, source, rule),
      encoding_(layout.encoding()),
      has_spellings_(!encoding_.crosses().empty()),
      crossed_(encoding_.columns_size()),
      crossed_values_(has_spellings_ ? encoding_.columns_size() : 0) {
  for (const Feature& column : encoding_.columns()) {
    has_spellings_ |= column.type() == Feature::CATEGORY || column.type() == Feature::TEXT;
  }
  for (const v1::Encoding::Cross& cross : encoding_.crosses()) {
    crossed_[cross.first()] = crossed_[cross.second()] = true;
    joints_.push_back(fmt::format("&{}", SpelledFeatureName(encoding_, cross.second(), "")));
  }
}

void CsvReader::Plan(const internal::TableLayout& table) {
  if (std::exchange(table_, &table) == &table) return;
  steps_.clear();
  for (const Column& column : table.columns()) {
    Step step{column.role(), Feature::LEFT_OUT, column.position(), false};
    if (step.role == Column::FEATURE) {
      step.type = encoding_.columns(static_cast<int>(step.position)).type();
      step.crossed = crossed_[step.position];
      if (step.type == Feature::LEFT_OUT) step.role = Column::SKIPPED;
    }
    steps_.push_back(step);
  }
}

absl::Status CsvReader::Parse(const internal::Piece& piece, ParsedRows& rows) {
  const internal::FileLayout& file = layout().files(static_cast<int>(piece.file()));
  Plan(layout().tables(static_cast<int>(file.table())));
  decimal_ = file.decimal();
  doubts_points_ = decimal_ == v1::DataOptions::DECIMAL_UNSPECIFIED && table_->separator() == ";";
  RETURN_IF_ERROR(window().Load(piece.begin(), piece.end() - piece.begin()));
  is_utf8_ = !has_spellings_ || IsUtf8(window().text());
  writer_.Start(rows);

  const CsvSyntax syntax = SyntaxOf(*table_, layout().options());
  const Stops stops(window().text(), syntax.separator, stop_bits_);
  for (CsvCursor cursor(window(), window().text(), syntax); cursor.NextRow();) {
    if (steps_.size() > 1 && cursor.SkipRowIfItIs(table_->header())) continue;
    RETURN_IF_ERROR(TakeRow(stops, cursor, rows));
    if (TooManyBadRows(rows)) break;
  }
  return absl::OkStatus();
}

absl::Status CsvReader::TakeRow(Stops stops, CsvCursor& cursor, ParsedRows& rows) {
  const char* start = cursor.place();
  const EntryWriter::Position position = writer_.position();
  const size_t stray_words = rows.stray_words.size();
  RowScalars scalars;
  const absl::Status fault = ParseCells(stops, cursor, scalars, rows);
  std::vector<std::string> cells;
  if (!fault.ok() || !table_->kept().empty()) {
    cursor.MoveTo(start);
    // After a faulty quote there is no telling where the next row starts, so it ends the reading.
    ASSIGN_OR_RETURN(cells, cursor.ReadCells());
    cells.resize(std::max(cells.size(), steps_.size()));
    for (const uint32_t place : table_->kept()) rows.kept.push_back(cells[place]);
  }
  if (!fault.ok() || scalars.weight == 0) {
    writer_.Rewind(position);
    rows.stray_words.resize(stray_words);
    DropUnfinishedRow(rows);
    return fault.ok() || HasNoWeight(cells) ? absl::OkStatus() : SkipBadRow(fault, rows);
  }
  const v1::DataOptions& options = layout().options();
  if (options.label_column().empty()) rows.labels.push_back(0);
  if (!options.weight_column().empty()) rows.weights.push_back(scalars.weight);
  if (!options.offset_column().empty() || !options.exposure_column().empty()) {
    rows.offsets.push_back(scalars.offset);
  }
  rows.starts.push_back(static_cast<uint32_t>(writer_.position().entry));
  return absl::OkStatus();
}

absl::Status CsvReader::ParseCells(Stops stops, CsvCursor& cursor, RowScalars& scalars,
                                   ParsedRows& rows) {
  const char* start = cursor.place();
  const auto wrong_width = [&](size_t cells) {
    return window().ErrorAt(start, "the table has {} columns, but the row {} has {}", steps_.size(),
                            Quoted({start, LineEnd(start)}), cells);
  };
  MakeRoomFor(0, rows);
  const bool has_point = decimal_ != v1::DataOptions::COMMA;
  for (const Step& step : steps_) {
    if (&step != steps_.data() && !cursor.NextCell()) return wrong_width(&step - steps_.data());
    const char* place = cursor.place();
    if (double value = 0; step.type == Feature::NUMBER && has_point && !step.crossed &&
                          cursor.ReadBareNumber(stops, value)) {
      if (!doubts_points_ || std::find(place, cursor.place(), '.') == cursor.place()) {
        writer_.AddNumber(step.position, value);
        continue;
      }
      cursor.MoveTo(place);
    }
    std::string_view cell;
    if (!cursor.ReadBareCell(cell)) {
      ASSIGN_OR_RETURN(cell, cursor.ReadCell());
    }
    if (step.type == Feature::CATEGORY && is_utf8_ && !step.crossed) {
      writer_.AddCategory(step.position, cell);
    } else if (step.role == Column::FEATURE) {
      RETURN_IF_ERROR(AddFeatures(step, cell, place, rows));
    } else if (step.role == Column::LABEL) {
      RETURN_IF_ERROR(AddLabel(cell, NumberIn(cell), place, rows));
    } else if (step.role != Column::SKIPPED) {
      RETURN_IF_ERROR(AddScalar(step, cell, place, scalars));
    }
  }
  if (cursor.NextCell()) {
    ASSIGN_OR_RETURN(const std::vector<std::string> extra, cursor.ReadCells());
    if (!extra.empty()) return wrong_width(steps_.size() + extra.size());
  }
  for (int k = 0; k < encoding_.crosses_size(); ++k) {
    const v1::Encoding::Cross& cross = encoding_.crosses(k);
    writer_.AddPair(encoding_.columns_size() + k, crossed_values_[cross.first()], joints_[k],
                    crossed_values_[cross.second()]);
  }
  return absl::OkStatus();
}

absl::Status CsvReader::AddFeatures(const Step& step, std::string_view cell, const char* place,
                                    ParsedRows& rows) {
  const auto position = static_cast<int>(step.position);
  const Feature& column = encoding_.columns(position);
  if (!is_utf8_ && !IsUtf8(cell)) {
    return window().ErrorAt(
        place, "the value {} in the column {} is not UTF-8 text; save the file as UTF-8",
        Quoted(cell), Quoted(column.name()));
  }
  if (step.crossed) crossed_values_[position] = writer_.SpellValue(cell);
  if (step.type == Feature::CATEGORY) {
    writer_.AddCategory(position, cell);
  } else if (step.type == Feature::TEXT) {
    if (cell.size() > kLongestText || writer_.position().spelling > kMostSpellingBytes) {
      return window().ErrorAt(place, "the text in the column {} is longer than the limit of {} MiB",
                              Quoted(column.name()), kLongestText >> 20);
    }
    MakeRoomFor(cell.size(), rows);
    if (!IsMissing(cell)) writer_.AddWords(position, cell);
  } else if (IsMissing(cell)) {
    writer_.AddNumber(position, column.mean(), /*keep=*/true);
    writer_.AddNumber(MissingKey(position, encoding_.columns_size()), 1);
  } else if (const std::optional<double> value = NumberIn(cell)) {
    writer_.AddNumber(position, *value);
    if (step.crossed) crossed_values_[position] = fmt::format("{}", *value + 0.0);
  } else if (layout().guessed().empty()) {
    return NotANumber(cell, place, column.name(), "");
  } else if (layout().guessed(position)) {
    rows.stray_words.push_back(position);
  } else {
    return NotANumber(cell, place, column.name(),
                      ". If the column holds categories, say so with --categorical");
  }
  return absl::OkStatus();
}

absl::Status CsvReader::AddScalar(const Step& step, std::string_view cell, const char* place,
                                  RowScalars& scalars) {
  const v1::DataOptions& options = layout().options();
  const std::optional<double> value = NumberIn(cell);
  if (step.role == Column::WEIGHT) {
    if (!value) return NotANumber(cell, place, options.weight_column(), "");
    if (*value < 0) return window().ErrorAt(place, "the weight {} is negative", Quoted(cell));
    scalars.weight = *value;
  } else if (step.role == Column::EXPOSURE) {
    if (!value) return NotANumber(cell, place, options.exposure_column(), "");
    if (*value <= 0)
      return window().ErrorAt(place, "the exposure {} is not positive", Quoted(cell));
    scalars.offset += std::log(*value);
  } else {
    if (!value) return NotANumber(cell, place, options.offset_column(), "");
    scalars.offset += *value;
  }
  return absl::OkStatus();
}

std::optional<double> CsvReader::NumberIn(std::string_view cell) const {
  if (doubts_points_ && cell.find('.') != std::string_view::npos &&
      DecimalOf(cell) == v1::DataOptions::DECIMAL_UNSPECIFIED) {
    return std::nullopt;
  }
  return ParseCellNumber(cell, decimal_);
}

absl::Status CsvReader::NotANumber(std::string_view cell, const char* place,
                                   const std::string& column, std::string_view advice) {
  return window().ErrorAt(place, "the value {} in the column {} {}{}", Quoted(cell), Quoted(column),
                          WhyNotACellNumber(cell), advice);
}

// A row of weight 0 counts as deleted, with whatever faults it has.
bool CsvReader::HasNoWeight(const std::vector<std::string>& cells) const {
  const auto weight = std::ranges::find(steps_, Column::WEIGHT, &Step::role);
  return weight != steps_.end() && cells.size() == steps_.size() &&
         ParseCellNumber(cells[weight - steps_.begin()], decimal_) == 0.0;
}

// And for all that the rest of the row may add, apart from words.
void CsvReader::MakeRoomFor(size_t entries, ParsedRows& rows) const {
  MakeRoom(writer_.position().entry + entries + (2 * steps_.size()) + joints_.size(), rows);
  if (has_spellings_ && rows.origins.size() < rows.keys.size()) {
    rows.origins.resize(rows.keys.size());
  }
}

}  // namespace talweg
