#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/data/number_scan.h"
#include "common/data/text_window.h"

// CSV as in RFC 4180, widened to what people and spreadsheets save: any line end, blanks around
// cells, empty rows, and quotes as ordinary characters inside a cell that does not start with one.
namespace talweg {

// Loads whole rows from `begin`, where one starts, and returns the fewest that make up `bytes`.
absl::StatusOr<std::string_view> LoadCsvRows(TextWindow& window, char separator, uint64_t begin,
                                             size_t bytes);

// Walks through whole rows, cell by cell.
class CsvCursor {
 public:
  // `rows` lies in the window, which must stay as it is.
  CsvCursor(const TextWindow& window, std::string_view rows, char separator)
      : window_(window), at_(rows.data()), end_(rows.data() + rows.size()), separator_(separator) {}

  const char* place() const { return at_; }

  // From the start or the end of a row, goes to the next row that is not empty, if there is one.
  bool NextRow();

  // After reading a cell, goes to the next, if the row has one.
  bool NextCell() {
    if (*at_ != separator_) return false;
    ++at_;
    return true;
  }

  // Without its quotes and the blanks around it. Valid until the next call.
  absl::StatusOr<std::string_view> ReadCell();

  // Reads the cell only if it is a bare number, as most are.
  bool ReadBareNumber(Stops stops, double& value) {
    const ScannedNumber number = ScanNumber(at_, 0, stops.From(at_), end_);
    if (number.end == nullptr || !EndsCell(*number.end)) return false;
    value = number.value;
    at_ = number.end;
    return true;
  }

  // The rest of the row, up to its last cell that is not empty.
  absl::StatusOr<std::vector<std::string>> ReadCells();

 private:
  bool EndsCell(char byte) const { return byte == separator_ || IsLineEnd(byte); }
  absl::StatusOr<std::string_view> ReadQuotedCell();

  const TextWindow& window_;
  const char* at_;
  const char* end_;
  char separator_;
  std::string unescaped_;
};

}  // namespace talweg
