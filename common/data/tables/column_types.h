#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "talweg/internal/data.pb.h"

namespace talweg {

inline constexpr int kMaxCrosses = 10'000;

// Counts the cells of a column by kind, to tell its type.
struct CellCensus {
  void Add(std::string_view cell, uint64_t times = 1);
  void Add(const CellCensus& other) {
    numbers += other.numbers;
    words += other.words;
    placeholders += other.placeholders;
  }
  // Otherwise it is a column of numbers, in which a word is a fault.
  bool IsText() const { return words + placeholders > 0 && words >= numbers; }

  uint64_t numbers = 0;
  uint64_t words = 0;
  // Such as "-" and "#DIV/0!", which stand in columns of either type.
  uint64_t placeholders = 0;
};

// Lists the encoding's crosses anew, as the options and the present types of the columns have it.
absl::Status ListCrosses(internal::DataLayout& layout);

}  // namespace talweg
