#pragma once

#include <cstdint>

#include "common/data/csv_top.h"

namespace talweg {

// The number of bytes that a row of totals takes at the end of a table, or 0. Such a row has a word
// like "Total" that the rows above it lack, and nothing else but numbers. A brand or a name may
// be such a word too, so this fails if the row is neither evidently totals nor evidently data.
absl::StatusOr<uint64_t> FindTotals(TextWindow& window, const CsvTop& top);

}  // namespace talweg
