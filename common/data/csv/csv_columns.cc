#include "common/data/csv/csv_columns.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "common/base/ascends.h"
#include "common/base/text.h"
#include "common/data/number.h"
#include "common/data/tables/column_types.h"

namespace talweg {
namespace {

using Column = internal::TableLayout::Column;
using Feature = v1::Encoding::Column;

// A name comes before a place, for tables whose columns are named by numbers.
absl::StatusOr<size_t> FindByNameOrPlace(const CsvHeader& header, const std::string& column) {
  size_t place = 0;
  if (header.Has(column) || !absl::SimpleAtoi(column, &place)) return header.Find(column);
  if (place < 1 || place > header.names().size()) {
    return BadInput("{} has no column {}; its columns are counted from 1 to {}", header.file(),
                    place, header.names().size());
  }
  return place - 1;
}

// Names go into models and from there to other files, so they must be text.
absl::StatusOr<std::string> NameOf(const CsvHeader& header, size_t column) {
  const std::string& name = header.names()[column];
  if (name.empty()) return BadInput("column {} of {} needs a name", column + 1, header.file());
  if (!IsUtf8(name)) {
    return BadInput("the column name {} in {} is not UTF-8 text; save the file as UTF-8",
                    Quoted(name), header.file());
  }
  return name;
}

CellCensus CensusOf(const CsvHeader& header, size_t column) {
  CellCensus census;
  for (const std::vector<std::string>& row : header.top().sample) census.Add(row[column]);
  return census;
}

// Columns may be named by numbers (places, years, wavelengths), but then those ascend.
bool AreNoNames(const std::vector<double>& numbers, const std::string& label_name) {
  if (!Ascends(numbers)) return true;
  if (numbers.size() >= 8) return false;
  if (std::ranges::any_of(numbers, [](double x) { return x != std::floor(x); })) return true;
  // If the label's name is a number too, only places will do.
  const std::optional<double> label = ParseNumber(label_name);
  return label && (std::ranges::count(numbers, *label) > 0 ||
                   std::max(*label, numbers.back()) - std::min(*label, numbers.front()) !=
                       static_cast<double>(numbers.size()));
}

// Whether the first row, whose label was `given` by the user, is like the rows below it.
bool LacksHeader(const CsvHeader& header, const internal::DataLayout& layout,
                 const std::string& given) {
  const std::string& label = layout.options().label_column();
  std::vector<double> numbers;
  for (const Feature& column : layout.encoding().columns()) {
    if (const auto number = ParseCellNumber(column.name(), header.top().decimal)) {
      numbers.push_back(*number);
    }
  }
  if (std::cmp_equal(numbers.size(), layout.encoding().columns_size())) {
    return AreNoNames(numbers, label);
  }
  if (!ParseNumber(given)) return false;
  bool like_data = false;
  for (size_t column = 0; column < header.names().size(); ++column) {
    const std::string& name = header.names()[column];
    if (IsMissing(name)) continue;
    if (!LooksLikeNumber(name) && !CensusOf(header, column).IsText()) return false;
    like_data |= (LooksLikeNumber(name) && !header.Has(given)) ||
                 std::ranges::any_of(header.top().sample,
                                     [&](const auto& row) { return row[column] == name; });
  }
  return like_data;
}

// Marks the ignored columns of the first header in `taken`. Others may be in later files only.
absl::Status TakeIgnored(std::span<const CsvHeader> headers, std::vector<bool>& taken,
                         v1::DataOptions& options) {
  const CsvHeader& first = headers.front();
  for (std::string& ignored : *options.mutable_ignored_columns()) {
    const auto has_it = [&](const CsvHeader& header) { return header.Has(ignored); };
    if (!has_it(first) && std::ranges::any_of(headers, has_it)) continue;
    ASSIGN_OR_RETURN(const size_t column, FindByNameOrPlace(first, ignored));
    taken[column] = true;
    if (const absl::StatusOr<std::string> name = NameOf(first, column); name.ok()) ignored = *name;
  }
  return absl::OkStatus();
}

// Training would quietly lose a column that only later files have.
absl::Status RefuseExtraColumns(const CsvHeader& header, const CsvHeader& first,
                                const v1::DataOptions& options) {
  std::vector<bool> ignored(header.names().size());
  for (const std::string& name : options.ignored_columns()) {
    if (!header.Has(name)) continue;
    if (const absl::StatusOr<size_t> column = header.Find(name); column.ok()) {
      ignored[*column] = true;
    }
  }
  for (size_t column = 0; column < ignored.size(); ++column) {
    const std::string& name = header.names()[column];
    if (name.empty() || ignored[column] || first.Has(name)) continue;
    return BadInput("{} has a column {}, but {} has not; give each file a header, or use --ignore",
                    header.file(), Quoted(name), first.file());
  }
  return absl::OkStatus();
}

// Gives the columns the types that the flags state, and turns those in the flags into names.
// `positions` has each column's position in the encoding, or -1.
absl::Status ApplyTypeFlags(const CsvHeader& header, const std::vector<int>& positions,
                            internal::DataLayout& layout) {
  v1::DataOptions& options = *layout.mutable_options();
  const auto feature = [&](std::string_view flag, std::string& given) -> absl::StatusOr<int> {
    ASSIGN_OR_RETURN(const size_t column, FindByNameOrPlace(header, given));
    ASSIGN_OR_RETURN(given, NameOf(header, column));
    if (positions[column] >= 0) return positions[column];
    return BadInput("{} names the column {}, but another flag says that it is no feature", flag,
                    Quoted(given));
  };
  const auto state = [&](int position, Feature::Type type) {
    layout.mutable_encoding()->mutable_columns(position)->set_type(type);
    layout.set_guessed(position, false);
  };
  for (int position = 0; options.all_categorical() && position < layout.guessed_size();
       ++position) {
    state(position, Feature::CATEGORY);
  }
  for (std::string& given : *options.mutable_text_columns()) {
    ASSIGN_OR_RETURN(const int position, feature("--text", given));
    state(position, Feature::TEXT);
  }
  for (std::string& given : *options.mutable_categorical_columns()) {
    ASSIGN_OR_RETURN(const int position, feature("--categorical", given));
    if (layout.encoding().columns(position).type() == Feature::TEXT) {
      return BadInput("the column {} is given to both --text and --categorical", Quoted(given));
    }
    state(position, Feature::CATEGORY);
  }
  for (v1::DataOptions::Cross& cross : *options.mutable_crosses()) {
    RETURN_IF_ERROR(feature("--cross", *cross.mutable_first()).status());
    RETURN_IF_ERROR(feature("--cross", *cross.mutable_second()).status());
    if (cross.first() == cross.second()) {
      return BadInput("--cross names the column {} twice", Quoted(cross.first()));
    }
  }
  return ListCrosses(layout);
}

// Puts the columns that are not `taken` into the encoding, with the types that the sample suggests.
absl::Status AddFeatures(const CsvHeader& header, const std::vector<bool>& taken,
                         internal::DataLayout& layout) {
  v1::Encoding& encoding = *layout.mutable_encoding();
  std::vector<int> positions(taken.size(), -1);
  for (size_t column = 0; column < taken.size(); ++column) {
    encoding.add_header(Printable(header.names()[column]));
    if (taken[column]) continue;
    if (header.names()[column].empty()) {  // As the row numbers that pandas and R write.
      layout.add_notices(
          fmt::format("column {} of {} has no name and is left out", column + 1, header.file()));
      continue;
    }
    positions[column] = encoding.columns_size();
    Feature& feature = *encoding.add_columns();
    ASSIGN_OR_RETURN(*feature.mutable_name(), NameOf(header, column));
    feature.set_type(CensusOf(header, column).IsText() ? Feature::CATEGORY : Feature::NUMBER);
    layout.add_guessed(true);
  }
  if (encoding.columns().empty()) {
    return BadInput("no column of {} is left as a feature. Its columns are {}", header.file(),
                    header.ListNames());
  }
  return ApplyTypeFlags(header, positions, layout);
}

absl::StatusOr<internal::TableLayout> MatchColumns(const CsvHeader& header,
                                                   const internal::DataLayout& layout,
                                                   std::span<const std::string> kept) {
  internal::TableLayout table;
  table.set_separator(std::string(1, header.top().syntax.separator));
  table.set_header(header.top().header);
  for (size_t i = 0; i < header.names().size(); ++i) table.add_columns();

  const auto assign = [&](const std::string& name, Column::Role role, int position = 0) {
    if (name.empty()) return absl::OkStatus();
    const absl::StatusOr<size_t> place =
        role == Column::FEATURE ? header.Find(name) : FindByNameOrPlace(header, name);
    if (!place.ok()) return place.status();
    Column& column = *table.mutable_columns(static_cast<int>(*place));
    if (column.role() != Column::SKIPPED) {
      return BadInput("{} has one column {} where two are needed", header.file(), Quoted(name));
    }
    column.set_role(role);
    column.set_position(position);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(assign(layout.options().label_column(), Column::LABEL));
  RETURN_IF_ERROR(assign(layout.options().weight_column(), Column::WEIGHT));
  RETURN_IF_ERROR(assign(layout.options().offset_column(), Column::OFFSET));
  RETURN_IF_ERROR(assign(layout.options().exposure_column(), Column::EXPOSURE));
  for (int position = 0; position < layout.encoding().columns_size(); ++position) {
    const Feature& feature = layout.encoding().columns(position);
    if (feature.type() == Feature::LEFT_OUT) continue;
    RETURN_IF_ERROR(assign(feature.name(), Column::FEATURE, position));
  }
  for (const std::string& name : kept) {
    ASSIGN_OR_RETURN(const size_t place, FindByNameOrPlace(header, name));
    table.add_kept(place);
  }
  return table;
}

}  // namespace

absl::Status ChooseColumns(std::span<const CsvHeader> headers, internal::DataLayout& layout) {
  const CsvHeader& first = headers.front();
  v1::DataOptions& options = *layout.mutable_options();
  const std::string given_label = options.label_column();
  if (given_label.empty()) {
    return BadInput("name the column to predict with --label. The columns of {} are {}",
                    first.file(), first.ListNames());
  }
  std::vector<bool> taken(first.names().size());
  RETURN_IF_ERROR(TakeIgnored(headers, taken, options));
  for (std::string* given : {options.mutable_label_column(), options.mutable_weight_column(),
                             options.mutable_offset_column(), options.mutable_exposure_column()}) {
    if (given->empty()) continue;
    ASSIGN_OR_RETURN(const size_t column, FindByNameOrPlace(first, *given));
    ASSIGN_OR_RETURN(*given, NameOf(first, column));
    if (taken[column]) {
      return BadInput(
          "the column {} is given to two of --label, --weight, --offset, --exposure and --ignore",
          Quoted(*given));
    }
    taken[column] = true;
  }
  RETURN_IF_ERROR(AddFeatures(first, taken, layout));
  if (!options.has_no_header() && LacksHeader(first, layout, given_label)) {
    return BadInput(
        "the first row of {} looks like data ({}); say which it is with --no-header or "
        "--header",
        first.file(), first.ListNames());
  }
  for (const CsvHeader& header : headers.subspan(1)) {
    RETURN_IF_ERROR(RefuseExtraColumns(header, first, options));
  }
  return absl::OkStatus();
}

absl::Status AddTables(std::span<const CsvHeader> headers, std::span<const std::string> kept,
                       internal::DataLayout& layout) {
  for (const CsvHeader& header : headers) {
    ASSIGN_OR_RETURN(*layout.add_tables(), MatchColumns(header, layout, kept));
  }
  return absl::OkStatus();
}

}  // namespace talweg
