#pragma once

#include <optional>
#include <string_view>

#include "talweg/v1/job.pb.h"

namespace talweg {

using Decimal = v1::DataOptions::Decimal;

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
