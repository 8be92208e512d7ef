#include "common/data/csv/csv_footer.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "common/base/text.h"
#include "common/data/tables/column_types.h"

namespace talweg {
namespace {

using Cells = std::vector<std::string>;

constexpr uint64_t kTailBytes = 64 << 10;
// Spreadsheets add up the exact numbers, and save rounded ones.
constexpr double kRounding = 0.01;

bool SaysTotal(const std::string& cell) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "gesamtergebnis",
       "total général", "total general", "totale", "totaal"});
  return std::ranges::count(kWords, absl::AsciiStrToLower(absl::StripSuffix(cell, ":"))) > 0;
}

// What a row of totals has in a column that it does not add up.
bool IsFiller(const std::string& cell) {
  CellCensus census;
  census.Add(cell);
  return census.numbers + census.words == 0 || absl::EqualsIgnoreCase(cell, "all");
}

// Whether `word` stands in `text` on its own, and not as a part of a longer one.
bool HasWord(std::string_view text, std::string_view word) {
  const auto is_letter = [&](size_t at) {
    return at < text.size() && absl::ascii_isalnum(text[at]);
  };
  for (size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    if (!is_letter(at - 1) && !is_letter(at + word.size())) return true;
  }
  return false;
}

// The sampled rows above the last one.
struct Above {
  std::span<const Cells> rows;
  bool are_all;
  Decimal decimal;
};

// What a number in the last row is to its column. A large one exceeds all the sampled ones.
enum class Size { kUnclear, kOrdinary, kLarge, kSum };

Size SizeOf(const std::string& cell, size_t column, const Above& above) {
  const std::optional<double> number = ParseCellNumber(cell, above.decimal);
  if (!number) return Size::kUnclear;
  double sum = 0;
  double magnitudes = 0;
  double greatest = 0;
  bool occurs = false;
  for (const Cells& row : above.rows) {
    const std::optional<double> value = ParseCellNumber(row[column], above.decimal);
    if (!value) continue;
    sum += *value;
    magnitudes += std::abs(*value);
    greatest = std::max(greatest, std::abs(*value));
    occurs |= *value == *number;
  }
  const bool may_be_sum = above.are_all ? std::abs(*number - sum) <= kRounding * std::abs(sum)
                                        : std::abs(*number) >= (1 - kRounding) * magnitudes;
  if (may_be_sum) return occurs ? Size::kUnclear : Size::kSum;
  return std::abs(*number) > greatest ? Size::kLarge : Size::kOrdinary;
}

// Whether the row holds totals and not data, if that is evident.
std::optional<bool> HoldsTotals(const Cells& cells, const Above& above) {
  std::vector<Size> sizes;
  for (size_t column = 0; column < cells.size(); ++column) {
    CellCensus census;
    for (const Cells& row : above.rows) census.Add(row[column]);
    // Data would have a number in this place, or a word in that.
    if (SaysTotal(cells[column]) && census.numbers > 0 && census.words == 0) return true;
    if (cells[column].empty() && census.words == above.rows.size()) return true;
    sizes.push_back(SizeOf(cells[column], column, above));
  }
  const auto count = [&](Size size) { return std::ranges::count(sizes, size); };
  if (count(Size::kSum) > count(Size::kOrdinary) + count(Size::kLarge)) return true;
  if (count(Size::kSum) == 0 && count(Size::kOrdinary) > count(Size::kLarge)) return false;
  return std::nullopt;
}

// Often only the totals reach a thousand, so nothing has settled how to read their marks.
Decimal LikelyDecimal(const CsvTop& top) {
  if (top.decimal != v1::DataOptions::DECIMAL_UNSPECIFIED) return top.decimal;
  return top.syntax.separator == ';' ? v1::DataOptions::COMMA : v1::DataOptions::POINT;
}

}  // namespace

absl::StatusOr<uint64_t> FindTotals(TextWindow& window, const CsvTop& top) {
  const uint64_t bytes = std::min(kTailBytes, window.file_size() - top.rows_begin);
  RETURN_IF_ERROR(window.Load(window.file_size() - bytes, bytes));
  const std::string_view tail = window.text();
  const size_t last = tail.find_last_not_of(std::string(" \t\r\n") + top.syntax.separator);
  const size_t line_end = tail.find_last_of("\r\n", last);
  if (last == std::string_view::npos || line_end == std::string_view::npos) return 0;
  const std::string_view line = tail.substr(line_end + 1);
  // With an odd number of quotes, the line is only the end of a row.
  if (top.syntax.quotes && std::ranges::count(line, '"') % 2 != 0) return 0;

  size_t width = 0;
  Cells cells = CsvCursor(window, line, top.syntax).ReadCells(&width).value_or(Cells());
  if (cells.size() > top.names.size()) return 0;
  cells.resize(top.names.size());
  const auto word = std::ranges::find_if(cells, SaysTotal);
  const auto numbers = std::ranges::count_if(cells, LooksLikeNumber);
  if (word == cells.end() || numbers == 0 ||
      cells.size() != static_cast<size_t>(1 + numbers + std::ranges::count_if(cells, IsFiller))) {
    return 0;
  }
  // The sample of a short file ends with this very row.
  const bool is_sampled = !top.sample.empty() && top.sample.back() == cells;
  const Above above{std::span(top.sample).first(top.sample.size() - (is_sampled ? 1 : 0)),
                    is_sampled, LikelyDecimal(top)};
  const auto has_word = [&](const Cells& row) { return row[word - cells.begin()] == *word; };
  if (above.rows.empty() || HasWord(tail.substr(0, line_end), *word) ||
      std::ranges::any_of(above.rows, has_word)) {
    return 0;
  }
  if (width < cells.size()) return line.size();  // Too short for a row of data.
  const std::optional<bool> totals = HoldsTotals(cells, above);
  if (!totals) {
    return window.Locate(
        window.file_size() - line.size(),
        fmt::format("the last row, with {}, may hold totals or data; delete it if it holds "
                    "totals, or else move it above another row",
                    Quoted(*word)));
  }
  return *totals ? line.size() : 0;
}

absl::StatusOr<EmptyEnd> FindEmptyEnd(TextWindow& window, CsvSyntax syntax, uint64_t begin,
                                      uint64_t end) {
  for (uint64_t most = kTailBytes;; most *= 2) {
    const uint64_t bytes = std::min(most, end - begin);
    RETURN_IF_ERROR(window.Load(end - bytes, bytes));
    const std::string_view tail = window.text();
    // Lines will do for rows, since one that closes a quote never looks empty.
    size_t filled = 0;
    for (CsvCursor cursor(window, tail, syntax); cursor.NextRow();) {
      cursor.MoveTo(LineEnd(cursor.place()));
      filled = cursor.place() - tail.data();
    }
    // The first line may be cut, and then proves nothing.
    if (bytes == end - begin || filled > tail.find_first_of("\r\n")) {
      const std::string_view rest = tail.substr(filled);
      return EmptyEnd{rest.size(), CsvCursor(window, rest, syntax).NextLine()};
    }
  }
}

}  // namespace talweg
