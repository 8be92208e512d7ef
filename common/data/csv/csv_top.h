#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "common/data/csv/csv_syntax.h"
#include "common/data/tables/cell.h"

namespace talweg {

// What the first rows of a table say about it.
struct CsvTop {
  CsvSyntax syntax;
  Decimal decimal = v1::DataOptions::DECIMAL_UNSPECIFIED;
  // The rows above the header that are not empty.
  size_t titles = 0;
  // The header as it was written, and its cells. A file without rows has none. Without a header,
  // the names are 1, 2, 3 ...
  std::string header;
  std::vector<std::string> names;
  bool fits_next_row = true;
  uint64_t rows_begin = 0;
  // After any byte-order mark and "sep=".
  uint64_t text_begin = 0;
  // The first rows of data, each with a cell for each name.
  std::vector<std::vector<std::string>> sample;
};

// Works out what `options` leave open. A row with one of the `expected` names is the header.
absl::StatusOr<CsvTop> ReadCsvTop(TextWindow& window, const v1::DataOptions& options,
                                  std::span<const std::string> expected);

}  // namespace talweg
