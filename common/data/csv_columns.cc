#include "common/data/csv_columns.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "common/base/text.h"
#include "common/data/number.h"

namespace talweg {
namespace {

using Column = internal::TableLayout::Column;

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

// Columns may be named by numbers (places, years, wavelengths), but then those ascend.
bool LacksHeader(const internal::DataLayout& layout) {
  std::vector<double> numbers;
  for (const std::string& name : layout.feature_names()) {
    const std::optional<double> number = ParseNumber(name);
    if (!number) return false;
    numbers.push_back(*number);
  }
  if (std::ranges::adjacent_find(numbers, std::greater_equal()) != numbers.end()) return true;
  if (numbers.size() >= 8) return false;
  if (std::ranges::any_of(numbers, [](double x) { return x != std::floor(x); })) return true;
  // If the label's name is a number too, only places will do.
  const std::optional<double> label = ParseNumber(layout.options().label_column());
  return label && (std::ranges::count(numbers, *label) > 0 ||
                   std::max(*label, numbers.back()) - std::min(*label, numbers.front()) !=
                       static_cast<double>(numbers.size()));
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

}  // namespace

absl::Status ChooseColumns(std::span<const CsvHeader> headers, internal::DataLayout& layout) {
  const CsvHeader& first = headers.front();
  v1::DataOptions& options = *layout.mutable_options();
  if (options.label_column().empty()) {
    return BadInput("name the column to predict with --label. The columns of {} are {}",
                    first.file(), first.ListNames());
  }
  std::vector<bool> taken(first.names().size());
  RETURN_IF_ERROR(TakeIgnored(headers, taken, options));
  for (std::string* given : {options.mutable_label_column(), options.mutable_weight_column(),
                             options.mutable_offset_column()}) {
    if (given->empty()) continue;
    ASSIGN_OR_RETURN(const size_t column, FindByNameOrPlace(first, *given));
    ASSIGN_OR_RETURN(*given, NameOf(first, column));
    if (taken[column]) {
      return BadInput("the column {} is given to two of --label, --weight, --offset and --ignore",
                      Quoted(*given));
    }
    taken[column] = true;
  }
  for (size_t column = 0; column < taken.size(); ++column) {
    if (taken[column]) continue;
    if (first.names()[column].empty()) {  // As the row numbers that pandas and R write.
      layout.add_notices(
          fmt::format("column {} of {} has no name and is left out", column + 1, first.file()));
      continue;
    }
    ASSIGN_OR_RETURN(*layout.add_feature_names(), NameOf(first, column));
  }
  if (layout.feature_names().empty()) {
    return BadInput("no column of {} is left as a feature. Its columns are {}", first.file(),
                    first.ListNames());
  }
  if (LacksHeader(layout)) {
    return BadInput("{} starts with numbers ({}); add a header row that names the columns",
                    first.file(), first.ListNames());
  }
  for (const CsvHeader& header : headers.subspan(1)) {
    RETURN_IF_ERROR(RefuseExtraColumns(header, first, options));
  }
  return absl::OkStatus();
}

absl::StatusOr<internal::TableLayout> MatchColumns(const CsvHeader& header,
                                                   const internal::DataLayout& layout) {
  internal::TableLayout table;
  table.set_separator(std::string(1, header.separator()));
  for (size_t i = 0; i < header.names().size(); ++i) table.add_columns();

  const auto assign = [&](const std::string& name, Column::Role role, int key) -> absl::Status {
    if (name.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const size_t place, header.Find(name));
    Column& column = *table.mutable_columns(static_cast<int>(place));
    if (column.role() != Column::SKIPPED) {
      return BadInput("{} has one column {} where two are needed, in different letter case",
                      header.file(), Quoted(name));
    }
    column.set_role(role);
    column.set_key(key);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(assign(layout.options().label_column(), Column::LABEL, 0));
  RETURN_IF_ERROR(assign(layout.options().weight_column(), Column::WEIGHT, 0));
  RETURN_IF_ERROR(assign(layout.options().offset_column(), Column::OFFSET, 0));
  for (int key = 0; key < layout.feature_names_size(); ++key) {
    RETURN_IF_ERROR(assign(layout.feature_names(key), Column::NUMBER, key));
  }
  return table;
}

}  // namespace talweg
