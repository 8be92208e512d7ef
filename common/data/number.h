#pragma once

#include <optional>
#include <string_view>

namespace talweg {

// The nearest double, if all of `token` is a finite decimal number. It may start with + and have
// an exponent. The locale plays no part.
std::optional<double> ParseNumber(std::string_view token);

}  // namespace talweg
