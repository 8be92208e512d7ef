#pragma once

#include <cstdint>

#include "common/data/csv/csv_top.h"

namespace talweg {

// The number of bytes that a row of totals takes at the end of a table, or 0. Such a row has a word
// like "Total" that the rows above it lack, and nothing else but numbers. A brand or a name may
// be such a word too, so this fails if the row is neither evidently totals nor evidently data.
absl::StatusOr<uint64_t> FindTotals(TextWindow& window, const CsvTop& top);

struct EmptyEnd {
  uint64_t bytes = 0;
  bool has_cells = false;  // Not only blank lines.
};

// What follows the last row that is not empty, among the rows in [begin, end) of the file.
absl::StatusOr<EmptyEnd> FindEmptyEnd(TextWindow& window, CsvSyntax syntax, uint64_t begin,
                                      uint64_t end);

}  // namespace talweg
