#include "common/data/tables/table_reader.h"

#include <cmath>
#include <utility>

#include "common/base/text.h"
#include "common/data/tables/feature_keys.h"

namespace talweg {
namespace {

using Feature = v1::Encoding::Column;

// These keep a piece's entries and spellings countable in 32 bits.
constexpr size_t kLongestText = size_t{16} << 20;
constexpr size_t kMostSpellingBytes = size_t{2} << 30;

}  // namespace

TableReader::TableReader(const internal::DataLayout& layout, const FileSource& source,
                         LabelRule rule)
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

void TableReader::Start(const internal::Piece& piece, bool is_utf8, ParsedRows& rows) {
  const internal::FileLayout& file = layout().files(static_cast<int>(piece.file()));
  Plan(layout().tables(static_cast<int>(file.table())));
  decimal_ = file.decimal();
  doubts_points_ = decimal_ == v1::DataOptions::DECIMAL_UNSPECIFIED && table_->separator() == ";";
  is_utf8_ = is_utf8;
  writer_.Start(rows);
}

void TableReader::Plan(const internal::TableLayout& table) {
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
  for (size_t s = steps_.size(); s-- > 0;) {
    Step& step = steps_[s];
    if (step.type != Feature::CATEGORY || step.crossed) continue;
    const bool goes_on = s + 1 < steps_.size() && steps_[s + 1].position == step.position + 1;
    step.categories = std::min(goes_on ? steps_[s + 1].categories + 1 : 1, kLongestRun);
  }
}

absl::Status TableReader::AddFeatures(const Step& step, std::string_view cell, const char* place,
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

absl::Status TableReader::AddScalar(const Step& step, std::string_view cell, const char* place,
                                    RowScalars& scalars) {
  const std::optional<double> value = NumberIn(cell);
  if (value && TakesScalar(step, *value, scalars)) return absl::OkStatus();
  const v1::DataOptions& options = layout().options();
  if (step.role == Column::WEIGHT) {
    if (!value) return NotANumber(cell, place, options.weight_column(), "");
    return window().ErrorAt(place, "the weight {} is negative", Quoted(cell));
  }
  if (step.role == Column::OFFSET) return NotANumber(cell, place, options.offset_column(), "");
  if (!value) return NotANumber(cell, place, options.exposure_column(), "");
  return window().ErrorAt(place, "the exposure {} is not positive", Quoted(cell));
}

bool TableReader::TakesScalar(const Step& step, double value, RowScalars& scalars) {
  if (step.role == Column::WEIGHT) {
    if (value < 0) return false;
    scalars.weight = value;
  } else if (step.role == Column::EXPOSURE) {
    if (value <= 0) return false;
    scalars.offset += std::log(value);
  } else {
    scalars.offset += value;
  }
  return true;
}

std::optional<double> TableReader::NumberIn(std::string_view cell) const {
  if (doubts_points_ && cell.find('.') != std::string_view::npos &&
      DecimalOf(cell) == v1::DataOptions::DECIMAL_UNSPECIFIED) {
    return std::nullopt;
  }
  return ParseCellNumber(cell, decimal_);
}

absl::Status TableReader::NotANumber(std::string_view cell, const char* place,
                                     const std::string& column, std::string_view advice) {
  return window().ErrorAt(place, "the value {} in the column {} {}{}", Quoted(cell), Quoted(column),
                          WhyNotACellNumber(cell), advice);
}

void TableReader::AddCrosses() {
  for (int k = 0; k < encoding_.crosses_size(); ++k) {
    const v1::Encoding::Cross& cross = encoding_.crosses(k);
    writer_.AddPair(encoding_.columns_size() + k, crossed_values_[cross.first()], joints_[k],
                    crossed_values_[cross.second()]);
  }
}

void TableReader::EndRow(const RowScalars& scalars, ParsedRows& rows) const {
  const v1::DataOptions& options = layout().options();
  if (options.label_column().empty()) rows.labels.push_back(0);
  if (!options.weight_column().empty()) rows.weights.push_back(scalars.weight);
  if (!options.offset_column().empty() || !options.exposure_column().empty()) {
    rows.offsets.push_back(scalars.offset);
  }
  rows.starts.push_back(static_cast<uint32_t>(writer_.position().entry));
}

}  // namespace talweg
