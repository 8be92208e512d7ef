#include "common/data/csv_footer.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"

namespace talweg {
namespace {

constexpr uint64_t kTailBytes = 64 << 10;

bool SaysTotal(const std::string& cell) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "gesamtergebnis",
       "total général", "total general", "totale", "totaal"});
  return std::ranges::count(kWords, absl::AsciiStrToLower(absl::StripSuffix(cell, ":"))) > 0;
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

  const auto cells = CsvCursor(window, line, top.syntax).ReadCells();
  if (!cells.ok()) return 0;
  const auto word = std::ranges::find_if(*cells, SaysTotal);
  const size_t column = word - cells->begin();
  const auto numbers = std::ranges::count_if(*cells, LooksLikeNumber);
  if (word == cells->end() || column >= top.names.size() || numbers == 0 ||
      cells->size() !=
          static_cast<size_t>(1 + numbers + std::ranges::count_if(*cells, IsMissing))) {
    return 0;
  }
  // The sample of a short file ends with this very row.
  const bool is_a_value =
      tail.find(*word) < line_end ||
      std::ranges::count(top.sample, *word, [&](const auto& row) { return row[column]; }) > 1;
  return is_a_value ? 0 : line.size();
}

}  // namespace talweg
