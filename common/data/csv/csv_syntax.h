#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/data/number_scan.h"
#include "common/data/text_window.h"

// CSV as in RFC 4180, widened to what people and spreadsheets save: any line end, blanks around
// cells, empty rows, and quotes as ordinary characters inside a cell that does not start with one.
namespace talweg {

inline constexpr size_t kMaxColumns = 1'000'000;

struct CsvSyntax {
  char separator = ',';
  // If not, a quote is an ordinary character everywhere.
  bool quotes = true;
};

// Whether --separator may name this byte.
inline bool IsSeparator(char byte) {
  return std::string_view(",;\t|:^~\x01").find(byte) != std::string_view::npos;
}

inline CsvSyntax SyntaxOf(const internal::TableLayout& table, const v1::DataOptions& options) {
  return {table.separator()[0], options.quote() != v1::DataOptions::NONE};
}

// Loads whole rows from `begin`, where one starts, and returns the fewest that make up `bytes`.
absl::StatusOr<std::string_view> LoadCsvRows(TextWindow& window, CsvSyntax syntax, uint64_t begin,
                                             size_t bytes);

// Walks through whole rows, cell by cell.
class CsvCursor {
 public:
  // `rows` lies in the window, which must stay as it is.
  CsvCursor(const TextWindow& window, std::string_view rows, CsvSyntax syntax)
      : window_(window),
        at_(rows.data()),
        end_(rows.data() + rows.size()),
        separator_(syntax.separator),
        quotes_(syntax.quotes) {}

  const char* place() const { return at_; }
  void MoveTo(const char* place) { at_ = place; }

  // From the start or the end of a row, goes to the next line that is not blank, if there is one.
  bool NextLine();
  // The same, and past rows of empty cells too.
  bool NextRow();
  // At the start of a row, whether all its cells are empty.
  bool AtEmptyRow() const;

  // At the start of a row, goes to its end if it consists of `text`, which is then not empty.
  bool SkipRowIfItIs(std::string_view text);

  // After reading a cell, goes to the next, if the row has one.
  bool NextCell() {
    if (*at_ != separator_) return false;
    ++at_;
    return true;
  }

  // Without its quotes and the blanks around it. Valid until the next call.
  absl::StatusOr<std::string_view> ReadCell();

  // Reads this cell and the next ones while they have no quotes and nothing to trim, as most have.
  // Returns their number, and stays at the end of the last.
  size_t ReadBareCells(Stops cell_stops, std::span<std::string_view> cells) {
    constexpr uint64_t kKnown = (uint64_t{1} << Stops::kLeastBits) - 1;
    const auto is_plain = [](char byte) { return static_cast<signed char>(byte) > '"'; };
    const char separator = separator_;
    const char* at = at_;
    size_t count = 0;
    for (const char* from = at;; from += Stops::kLeastBits) {
      for (uint64_t ends = cell_stops.From(from) & kKnown; ends != 0; ends = LaterStops(ends)) {
        const char* end = from + FirstStop(ends);
        if (end != at && !(is_plain(*at) && is_plain(end[-1]))) {
          if (count > 0) at_ = at - 1;
          return count;
        }
        cells[count++] = {at, end};
        if (*end != separator || count == cells.size()) {
          at_ = end;
          return count;
        }
        at = end + 1;
      }
    }
  }

  // Reads the cell only if it is a bare number, as most are.
  bool ReadBareNumber(Stops stops, double& value) {
    const ScannedNumber number = ScanNumber(at_, 0, stops.From(at_), end_);
    if (number.end == nullptr || !EndsCell(*number.end)) return false;
    value = number.value;
    at_ = number.end;
    return true;
  }

  // The rest of the row, up to its last cell that is not empty. `width` counts the others too.
  absl::StatusOr<std::vector<std::string>> ReadCells(size_t* width = nullptr);

 private:
  bool EndsCell(char byte) const { return byte == separator_ || IsLineEnd(byte); }

  absl::StatusOr<std::string_view> ReadQuotedCell();

  const TextWindow& window_;
  const char* at_;
  const char* end_;
  char separator_;
  bool quotes_;
  std::string unescaped_;
};

}  // namespace talweg
