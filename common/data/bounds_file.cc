#include "common/data/bounds_file.h"

#include <limits>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/numbers.h"
#include "common/base/text.h"
#include "common/data/csv/csv_header.h"
#include "common/data/csv/csv_syntax.h"
#include "common/data/files/local_files.h"
#include "common/data/format.h"
#include "common/data/tables/cell.h"

namespace talweg {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// `open` is the infinity that, like an empty cell, means no bound on this side.
absl::StatusOr<std::optional<double>> ParseBound(const std::string& cell, Decimal decimal,
                                                 double open) {
  if (const std::optional<double> bound = ParseCellNumber(cell, decimal)) return bound;
  double value = 0;
  if (cell.empty() || (absl::SimpleAtod(cell, &value) && value == open)) return std::nullopt;
  return BadInput("the bound {} {} (an empty cell is no bound)", Quoted(cell),
                  WhyNotACellNumber(cell));
}

absl::StatusOr<v1::FeatureBounds> ParseBounds(const std::string& feature,
                                              const std::string& lower_cell,
                                              const std::string& upper_cell, Decimal decimal) {
  if (feature.empty()) return BadInput("the row names no feature");
  if (!IsUtf8(feature)) {
    return BadInput("{} is not UTF-8 text; save the file as UTF-8", Quoted(feature));
  }
  ASSIGN_OR_RETURN(const std::optional<double> lower, ParseBound(lower_cell, decimal, -kInfinity));
  ASSIGN_OR_RETURN(const std::optional<double> upper, ParseBound(upper_cell, decimal, kInfinity));
  if (lower && upper && *lower > *upper) {
    return BadInput("the lower bound of {} is above its upper bound", Quoted(feature));
  }
  v1::FeatureBounds bounds;
  bounds.set_feature(feature);
  if (lower) bounds.set_lower(*lower);
  if (upper) bounds.set_upper(*upper);
  return bounds;
}

}  // namespace

absl::StatusOr<std::vector<v1::FeatureBounds>> ReadBoundsFile(const std::string& path) {
  ASSIGN_OR_RETURN(const NamedFile input, OpenOneInput(path, "a table of bounds"));
  TextWindow window;
  window.Open(input.file, input.name);
  RETURN_IF_ERROR(LoadHead(window).status());
  ASSIGN_OR_RETURN(CsvTop top, ReadCsvTop(window, {}, std::vector<std::string>{"feature"}));
  const CsvHeader header(window.name(), std::move(top));
  if (!header.Has("feature")) {
    return BadInput("{} must start with the header feature,lower,upper", window.name());
  }
  ASSIGN_OR_RETURN(const size_t feature, header.Find("feature"));
  ASSIGN_OR_RETURN(const size_t lower, header.Find("lower"));
  ASSIGN_OR_RETURN(const size_t upper, header.Find("upper"));

  RETURN_IF_ERROR(window.Load(header.top().rows_begin, window.file_size()));
  std::vector<v1::FeatureBounds> all;
  absl::flat_hash_set<std::string> seen;
  for (CsvCursor cursor(window, window.text(), header.top().syntax); cursor.NextRow();) {
    const char* row = cursor.place();
    ASSIGN_OR_RETURN(std::vector<std::string> cells, cursor.ReadCells());
    if (cells.size() > header.names().size()) {
      return window.ErrorAt(row, "the row has more cells than the header");
    }
    cells.resize(header.names().size());
    absl::StatusOr<v1::FeatureBounds> bounds =
        ParseBounds(cells[feature], cells[lower], cells[upper], header.top().decimal);
    if (!bounds.ok()) return window.ErrorAt(row, "{}", MessageOf(bounds.status()));
    if (!seen.insert(cells[feature]).second) {
      return window.ErrorAt(row, "{} already has bounds", Quoted(cells[feature]));
    }
    all.push_back(*std::move(bounds));
  }
  return all;
}

}  // namespace talweg
