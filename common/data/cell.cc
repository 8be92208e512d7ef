#include "common/data/cell.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"

namespace talweg {
namespace {

bool IsNotFinite(std::string_view cell) {
  double value = 0;
  return absl::SimpleAtod({cell.data(), cell.size()}, &value) && !std::isfinite(value);
}

bool HasCommaAmongDigits(std::string_view cell) {
  return cell.find_first_not_of("0123456789+-.,eE") == std::string_view::npos &&
         cell.find(',') != std::string_view::npos;
}

}  // namespace

bool IsMissing(std::string_view cell) {
  constexpr std::array<absl::string_view, 7> kMarks = {"", "NA", "N/A", "#N/A", "NaN", "null", "?"};
  return std::ranges::any_of(kMarks, [&](absl::string_view mark) {
    return absl::EqualsIgnoreCase({cell.data(), cell.size()}, mark);
  });
}

std::string_view WhyNotANumber(std::string_view cell) {
  if (IsMissing(cell)) return "is missing";
  if (IsNotFinite(cell)) return "is not finite";
  if (HasCommaAmongDigits(cell)) return "has a comma; write numbers like 1234.5";
  return "is not a number";
}

bool IsFaultyNumber(std::string_view cell) {
  return IsNotFinite(cell) || HasCommaAmongDigits(cell);
}

}  // namespace talweg
