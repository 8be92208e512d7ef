#include "common/data/tables/cell.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "common/data/number.h"

namespace talweg {
namespace {

using Marks = std::span<const std::string_view>;

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kMinusSign = "\u2212";
// Spaces of three widths, and apostrophes.
constexpr auto kGroupMarks = std::to_array<std::string_view>({" ", "\u00A0", "\u202F", "'", "’"});
constexpr auto kOrnaments = std::to_array<std::string_view>({"$", "€", "£", "¥", "%", "(", ")"});
constexpr auto kSigns = std::to_array<std::string_view>({"-", "+", kMinusSign});

bool Skip(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool SkipAny(std::string_view& text, Marks marks) {
  return std::ranges::any_of(marks, [&](std::string_view mark) { return Skip(text, mark); });
}

std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, absl::ascii_isdigit));
  text.remove_prefix(digits.size());
  return digits;
}

// Rewrites the cell in the form that ParseNumber() takes.
std::optional<double> ParseWithMark(std::string_view cell, char mark) {
  const std::string_view other_mark = mark == '.' ? "," : ".";
  const bool negative = Skip(cell, "-") || Skip(cell, kMinusSign);
  if (!negative) Skip(cell, "+");
  std::string plain = negative ? "-" : "";
  const std::string_view lead = TakeDigits(cell);
  if (lead.empty() && !cell.starts_with(mark)) return std::nullopt;
  plain += lead;
  const bool may_group = !lead.empty() && lead.size() <= 3 && lead[0] != '0';
  while (may_group && (Skip(cell, other_mark) || SkipAny(cell, kGroupMarks))) {
    const std::string_view group = TakeDigits(cell);
    if (group.size() != 3) return std::nullopt;
    plain += group;
  }
  if (cell.starts_with(other_mark)) return std::nullopt;
  if (Skip(cell, {&mark, 1})) plain += '.';
  return ParseNumber(plain.append(cell));
}

bool IsNotFinite(std::string_view cell) {
  double value = 0;
  return absl::SimpleAtod({cell.data(), cell.size()}, &value) && !std::isfinite(value);
}

// Digits and marks, between signs, brackets and units. Dates, times and ranges are not.
bool IsOrnateNumber(std::string_view cell) {
  const auto skip_ornaments = [&] {
    while (SkipAny(cell, kOrnaments) || SkipAny(cell, kGroupMarks)) continue;
  };
  skip_ornaments();
  SkipAny(cell, kSigns);
  skip_ornaments();
  const std::string_view body = cell.substr(0, cell.find_first_not_of("0123456789.,"));
  cell.remove_prefix(body.size());
  skip_ornaments();
  return cell.empty() && body.find_first_of(kDigits) != std::string_view::npos &&
         std::ranges::count(body, '.') <= 1;
}

}  // namespace

bool IsMissing(std::string_view cell) {
  constexpr std::array<absl::string_view, 7> kMarks = {"", "NA", "N/A", "#N/A", "NaN", "null", "?"};
  return cell.size() <= kLongestMissingMark &&
         std::ranges::any_of(kMarks, [&](absl::string_view mark) {
           return cell.size() == mark.size() &&
                  absl::EqualsIgnoreCase({cell.data(), cell.size()}, mark);
         });
}

std::optional<double> ParseCellNumber(std::string_view cell, Decimal decimal) {
  if (decimal == v1::DataOptions::COMMA) return ParseWithMark(cell, ',');
  if (const std::optional<double> plain = ParseNumber(cell)) return plain;
  const std::optional<double> with_point = ParseWithMark(cell, '.');
  if (decimal == v1::DataOptions::POINT) return with_point;
  const std::optional<double> with_comma = ParseWithMark(cell, ',');
  if (with_point && with_comma && *with_point != *with_comma) return std::nullopt;
  return with_point ? with_point : with_comma;
}

Decimal DecimalOf(std::string_view cell) {
  const bool point = ParseWithMark(cell, '.').has_value();
  if (point == ParseWithMark(cell, ',').has_value()) return v1::DataOptions::DECIMAL_UNSPECIFIED;
  return point ? v1::DataOptions::POINT : v1::DataOptions::COMMA;
}

bool LooksLikeNumber(std::string_view cell) {
  // Settles most words at once. "inf" is the one number that starts with a letter.
  if (cell.empty() || (absl::ascii_isalpha(cell[0]) && absl::ascii_tolower(cell[0]) != 'i'))
    return false;
  return ParseNumber(cell) || ParseWithMark(cell, '.') || ParseWithMark(cell, ',') ||
         IsOrnateNumber(cell) || (IsNotFinite(cell) && !IsMissing(cell));
}

std::string_view WhyNotANumber(std::string_view cell) {
  if (IsMissing(cell)) return "is missing";
  if (IsNotFinite(cell)) return "is not finite";
  if (!LooksLikeNumber(cell)) return "is not a number";
  if (cell.find_first_not_of("0123456789+-.,eE") == std::string_view::npos &&
      cell.find(',') != std::string_view::npos) {
    return "has a comma; write numbers like 1234.5";
  }
  return "is not a plain number; write numbers like -1234.5, without a unit";
}

std::string_view WhyNotACellNumber(std::string_view cell) {
  if (!ParseWithMark(cell, '.') && !ParseWithMark(cell, ',')) return WhyNotANumber(cell);
  if (DecimalOf(cell) == v1::DataOptions::DECIMAL_UNSPECIFIED) {
    return "can be read in two ways; choose with --decimal point or --decimal comma";
  }
  return "has another decimal mark than the rest of the file (see --decimal)";
}

}  // namespace talweg
