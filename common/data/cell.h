#pragma once

#include <string_view>

namespace talweg {

// Empty, or one of the ways in which tools write that there is no value: NA, NaN, null, ?, ...
bool IsMissing(std::string_view cell);

// For a cell or token that ParseNumber() refuses, the end of a sentence about it: "is not finite".
std::string_view WhyNotANumber(std::string_view cell);

// Whether the writer meant a number, although ParseNumber() refuses it: "inf", "1e999", "0,5".
bool IsFaultyNumber(std::string_view cell);

}  // namespace talweg
