#include "common/data/csv/csv_top.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"

namespace talweg {
namespace {

// Enough to see past any title, and to guess the types of the columns.
constexpr size_t kRowsForHeader = 40;
constexpr size_t kRowsForSample = 400;
constexpr size_t kEnoughBytes = size_t{128} << 10;

using Names = absl::flat_hash_set<std::string>;

struct Row {
  std::vector<std::string> cells;  // Up to the last that is not empty.
  size_t width;                    // With the empty cells after it.
  uint64_t begin;
  uint64_t end;

  size_t Filled() const { return cells.size() - std::ranges::count(cells, ""); }
};

// Stops at a faulty row, which is an error only if it is the first.
absl::StatusOr<std::vector<Row>> ReadRows(TextWindow& window, uint64_t begin, CsvSyntax syntax,
                                          size_t most) {
  std::vector<Row> rows;
  const auto enough = [&] {
    return rows.size() >= most ||
           (rows.size() >= 4 && rows.back().end - rows[0].begin > kEnoughBytes);
  };
  while (begin < window.file_size() && !enough()) {
    const absl::StatusOr<std::string_view> text = LoadCsvRows(window, syntax, begin, 8 << 10);
    if (!text.ok() && rows.empty()) return text.status();
    if (!text.ok()) break;
    begin += text->size();
    for (CsvCursor cursor(window, *text, syntax); !enough() && cursor.NextRow();) {
      Row row{.begin = window.OffsetOf(cursor.place())};
      absl::StatusOr<std::vector<std::string>> cells = cursor.ReadCells(&row.width);
      if (!cells.ok() && rows.empty()) return cells.status();
      if (!cells.ok()) return rows;
      row.cells = *std::move(cells);
      row.end = window.OffsetOf(cursor.place());
      if (!row.cells.empty()) rows.push_back(std::move(row));
    }
  }
  return rows;
}

bool HasAny(const Row& row, const Names& names) {
  return std::ranges::any_of(
      row.cells, [&](const auto& cell) { return names.contains(absl::AsciiStrToLower(cell)); });
}

bool IsWordsOverNumbers(const Row& row, const Row& next) {
  const auto is_word = [](const auto& cell) { return !IsMissing(cell) && !LooksLikeNumber(cell); };
  return std::ranges::all_of(row.cells, is_word) &&
         std::ranges::any_of(next.cells, LooksLikeNumber);
}

// A row of data may hold an expected name too. So the header must fill more cells than whatever
// stands above it, or else be all words over a row with a number.
size_t FindHeader(std::span<const Row> rows, const Names& expected) {
  std::optional<size_t> named;
  size_t widest = 0;
  size_t fullest = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    const size_t filled = rows[i].Filled();
    if (filled > fullest && HasAny(rows[i], expected)) {
      if (filled > 1) return i;
      named = i;
    }
    fullest = std::max(fullest, filled);
    widest = std::max(widest, rows[i].cells.size());
  }
  if (named) return *named;
  for (size_t i = 0; i + 1 < rows.size(); ++i) {
    if (HasAny(rows[i], expected) && IsWordsOverNumbers(rows[i], rows[i + 1])) return i;
  }
  const auto header = std::ranges::find_if(rows, [&](const Row& row) {
    return row.cells.size() == widest || (row.Filled() > 1 && 2 * row.Filled() >= widest);
  });
  return header - rows.begin();
}

// The top of a file, as one separator divides it.
struct Division {
  char separator;
  std::vector<Row> rows;
  size_t header = 0;
  bool named = false;

  size_t Columns() const { return rows.empty() ? 0 : rows[header].cells.size(); }
  bool Fits(const Row& row) const {
    return row.cells.size() <= Columns() && Columns() <= row.width;
  }
  bool FitsNextRow() const { return header + 1 >= rows.size() || Fits(rows[header + 1]); }
  bool FitsAllRows() const {
    return std::ranges::all_of(std::span(rows).subspan(header), [&](auto& r) { return Fits(r); });
  }
  size_t RowsLikeTheFirst() const {
    return rows.empty() || rows[0].width < 2 ? 0
                                             : std::ranges::count(rows, rows[0].width, &Row::width);
  }

  // A name may hold another separator, as in "price, net;tax", but then the rows will differ.
  auto Merit(bool has_header) const {
    if (!has_header) return std::tuple(false, false, RowsLikeTheFirst(), false);
    return std::tuple(named, Columns() > 1 && FitsNextRow(), Columns(), FitsAllRows());
  }
};

absl::StatusOr<Division> ChooseDivision(TextWindow& window, uint64_t begin,
                                        std::string_view separators, bool quotes, bool has_header,
                                        const Names& expected) {
  std::optional<Division> best;
  absl::Status failure;
  for (const char separator : separators) {
    auto rows = ReadRows(window, begin, {separator, quotes}, kRowsForHeader);
    failure.Update(rows.status());
    if (!rows.ok()) continue;
    Division division{separator, *std::move(rows)};
    if (has_header && !division.rows.empty()) {
      division.header = FindHeader(division.rows, expected);
      division.named = HasAny(division.rows[division.header], expected);
    }
    if (!best || division.Merit(has_header) > best->Merit(has_header)) best = std::move(division);
  }
  if (!best || (best->Columns() < 2 && !failure.ok())) return failure;
  return *std::move(best);
}

// Columns that hold mostly words, such as "1.2" among versions, have no say.
Decimal VoteOnDecimal(const CsvTop& top) {
  constexpr int64_t kVotesOfAColumn = 10;
  int64_t lead_of_commas = 0;
  for (size_t column = 0; column < top.names.size(); ++column) {
    int64_t votes = 0;
    int64_t lead_of_numbers = 0;
    for (const std::vector<std::string>& row : top.sample) {
      if (std::abs(votes) == kVotesOfAColumn) break;
      if (IsMissing(row[column])) continue;
      lead_of_numbers += LooksLikeNumber(row[column]) ? 1 : -1;
      if (row[column].find_first_of(".,") == std::string::npos) continue;
      const Decimal decimal = DecimalOf(row[column]);
      if (decimal == v1::DataOptions::COMMA) ++votes;
      if (decimal == v1::DataOptions::POINT) --votes;
    }
    if (lead_of_numbers > 0) lead_of_commas += votes;
  }
  if (lead_of_commas == 0) return v1::DataOptions::DECIMAL_UNSPECIFIED;
  return lead_of_commas > 0 ? v1::DataOptions::COMMA : v1::DataOptions::POINT;
}

}  // namespace

absl::StatusOr<CsvTop> ReadCsvTop(TextWindow& window, const v1::DataOptions& options,
                                  std::span<const std::string> expected) {
  RETURN_IF_ERROR(window.Load(0, 16));
  uint64_t begin = window.text().starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  std::string separators = "\t;,";  // The earlier wins a tie.
  // Excel's way to state the separator.
  if (const char* first = window.text().data() + begin;
      std::string_view(first, 4) == "sep=" && IsSeparator(first[4]) && IsLineEnd(first[5])) {
    separators = first[4];
    begin += 5;
  }
  if (!options.separator().empty()) separators = options.separator();
  Names names;
  for (const std::string& name : expected) {
    if (!name.empty()) names.insert(absl::AsciiStrToLower(name));
  }
  const bool quotes = options.quote() != v1::DataOptions::NONE;
  ASSIGN_OR_RETURN(Division division,
                   ChooseDivision(window, begin, separators, quotes, !options.no_header(), names));
  CsvTop top{.syntax = {division.separator, quotes},
             .rows_begin = window.file_size(),
             .text_begin = begin};
  if (division.rows.empty()) return top;

  const Row& first = division.rows[division.header];
  if (options.no_header()) {
    for (size_t place = 1; place <= first.width; ++place)
      top.names.push_back(std::to_string(place));
    top.rows_begin = first.begin;
  } else {
    RETURN_IF_ERROR(window.Load(first.begin, first.end - first.begin));
    top.header = window.text();
    top.names = first.cells;
    top.titles = division.header;
    top.fits_next_row = division.FitsNextRow();
    top.rows_begin = first.end;
  }
  // A fault is reported when all the rows are read.
  for (Row& row :
       ReadRows(window, top.rows_begin, top.syntax, kRowsForSample).value_or(std::vector<Row>())) {
    if (row.width < top.names.size() || (!options.no_header() && row.cells == top.names)) continue;
    row.cells.resize(top.names.size());
    top.sample.push_back(std::move(row.cells));
  }
  top.decimal = options.decimal() != v1::DataOptions::DECIMAL_UNSPECIFIED ? options.decimal()
                                                                          : VoteOnDecimal(top);
  return top;
}

}  // namespace talweg
