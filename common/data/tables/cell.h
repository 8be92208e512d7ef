#pragma once

#include <optional>
#include <string_view>

#include "talweg/v1/job.pb.h"

namespace talweg {

using Decimal = v1::DataOptions::Decimal;

// Without the blanks around it. Pages and spreadsheets also pad with no-break spaces.
inline std::string_view Trimmed(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  for (size_t size = std::string_view::npos; size != text.size();) {
    size = text.size();
    if (text.starts_with(' ') || text.starts_with('\t')) text.remove_prefix(1);
    if (text.ends_with(' ') || text.ends_with('\t')) text.remove_suffix(1);
    if (text.starts_with(kNoBreakSpace)) text.remove_prefix(kNoBreakSpace.size());
    if (text.ends_with(kNoBreakSpace)) text.remove_suffix(kNoBreakSpace.size());
  }
  return text;
}

// Empty, or one of the ways in which tools write that there is no value: NA, NaN, null, ?, ...
bool IsMissing(std::string_view cell);
inline constexpr size_t kLongestMissingMark = 4;

// A number as tables have it, with this decimal mark and perhaps with marks between the thousands.
// With the mark unspecified, a cell is read in the one way that it can be, and 1.234 with a point.
std::optional<double> ParseCellNumber(std::string_view cell, Decimal decimal);

// The only decimal mark with which the cell is a number, if there is just one.
Decimal DecimalOf(std::string_view cell);

// Whether the writer meant a number, even one that cannot be read: "inf", "1,2.3", "$5", "7 %".
bool LooksLikeNumber(std::string_view cell);

// For a cell or token that is refused as a number, the end of a sentence about it: "is not finite".
std::string_view WhyNotANumber(std::string_view cell);

// The same for a cell that ParseCellNumber() refuses.
std::string_view WhyNotACellNumber(std::string_view cell);

}  // namespace talweg
