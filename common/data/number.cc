#include "common/data/number.h"

#include <fast_float/fast_float.h>

#include <array>
#include <bit>
#include <cmath>

#include "common/data/number_scan.h"

namespace talweg {

double LongDecimal(uint64_t digits, size_t places) {
  static constexpr auto kPowersOfFive = [] {
    std::array<uint64_t, kMostPlaces + 1> powers = {1};
    for (size_t i = 1; i < powers.size(); ++i) powers[i] = 5 * powers[i - 1];
    return powers;
  }();
  if (digits == 0) return 0;
  // Divide whole numbers, scaled so that the quotient has 62 or 63 bits. With a remainder noted in
  // its last bit, it rounds to the same double as the true quotient.
  const int digits_shift = std::countl_zero(digits);
  const int divisor_shift = std::countl_zero(kPowersOfFive[places]);
  const __uint128_t dividend = static_cast<__uint128_t>(digits << digits_shift) << 62;
  const uint64_t divisor = kPowersOfFive[places] << divisor_shift;
  auto quotient = static_cast<uint64_t>(dividend / divisor);
  quotient |= static_cast<__uint128_t>(quotient) * divisor != dividend ? 1 : 0;
  const int exponent = divisor_shift - digits_shift - 62 - static_cast<int>(places);
  const auto power_of_two = std::bit_cast<double>(static_cast<uint64_t>(1023 + exponent) << 52);
  return static_cast<double>(static_cast<int64_t>(quotient)) * power_of_two;
}

ScannedNumber ScanAnyNumber(const char* text, const char* limit) {
  if (limit - text > 1 && text[0] == '+' && text[1] != '-') ++text;
  double value = 0;
  const auto [end, error] = fast_float::from_chars(text, limit, value);
  return {value, error == std::errc() && std::isfinite(value) ? end : nullptr};
}

std::optional<double> ParseNumber(std::string_view token) {
  if (token.empty()) return std::nullopt;
  const char* limit = token.data() + token.size();
  const ScannedNumber number = ScanAnyNumber(&token.front(), limit);
  if (number.end != limit) return std::nullopt;
  return number.value;
}

}  // namespace talweg
