#include "common/data/number.h"

#include <fast_float/fast_float.h>

#include <cmath>

#include "common/data/number_scan.h"

namespace talweg {

ScannedNumber ScanAnyNumber(const char* text, const char* limit) {
  if (limit - text > 1 && text[0] == '+' && text[1] != '-') ++text;
  double value = 0;
  const auto [end, error] = fast_float::from_chars(text, limit, value);
  return {value, error == std::errc() && std::isfinite(value) ? end : nullptr};
}

std::optional<double> ParseNumber(std::string_view token) {
  if (token.empty()) return std::nullopt;
  const char* limit = token.data() + token.size();
  const ScannedNumber number = ScanAnyNumber(token.data(), limit);
  if (number.end != limit) return std::nullopt;
  return number.value;
}

}  // namespace talweg
