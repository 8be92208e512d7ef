#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

// The readers' inner loops. They look at eight bytes at a time, so their text must be followed by
// line ends, as a TextWindow's is.
namespace talweg {

static_assert(std::endian::native == std::endian::little);

inline bool IsDigit(char byte) { return static_cast<unsigned char>(byte - '0') < 10; }

struct ScannedDigits {
  uint64_t value;
  unsigned count;
};

// The digits that `text` starts with, eight at most, without a branch.
inline ScannedDigits ScanDigits(const char* text) {
  uint64_t word = 0;
  std::memcpy(&word, text, sizeof word);
  word ^= 0x3030303030303030;  // Digits become 0 to 9, and all else more.
  const uint64_t others = ((word + 0x7676767676767676) | word) & 0x8080808080808080;
  const unsigned count = static_cast<unsigned>(std::countr_zero(others)) / 8;
  const unsigned half_shift = 32 - (4 * count);  // One shift by 64 would be undefined.
  word = word << half_shift << half_shift;
  // Neighbours merge into numbers of two digits, then four, then eight.
  word = (word * ((10 << 8) + 1) >> 8) & 0x00FF00FF00FF00FF;
  word = (word * ((100 << 16) + 1) >> 16) & 0x0000FFFF0000FFFF;
  return {word * ((uint64_t{10000} << 32) + 1) >> 32, count};
}

struct ScannedNumber {
  double value;
  const char* end;  // Null if there is no finite number.
};

// The longest number that [text, limit) starts with. It needs no padding.
ScannedNumber ScanAnyNumber(const char* text, const char* limit);

// The same result, sooner. With at most 15 digits and no exponent, the digits and the power of
// ten are both exact as doubles, so their quotient is correctly rounded (Clinger, 1990).
inline ScannedNumber ScanNumber(const char* text, const char* limit) {
  static constexpr std::array<int64_t, 9> kPowers = {1,      10,      100,      1000,     10000,
                                                     100000, 1000000, 10000000, 100000000};
  static constexpr std::array<double, 2> kSigns = {1, -1};
  const size_t negative = *text == '-' ? 1 : 0;
  const char* at = text + negative;
  const ScannedDigits whole = ScanDigits(at);
  at += whole.count;
  auto value = static_cast<double>(static_cast<int64_t>(whole.value));
  if (*at == '.') {
    const ScannedDigits fraction = ScanDigits(at + 1);
    at += 1 + fraction.count;
    const int64_t power = kPowers[fraction.count];
    value = static_cast<double>(static_cast<int64_t>((whole.value * power) + fraction.value)) /
            static_cast<double>(power);
  }
  if (whole.count - 1 >= 7 || IsDigit(*at) || (*at | 0x20) == 'e') [[unlikely]] {
    return ScanAnyNumber(text, limit);
  }
  return {value * kSigns[negative], at};
}

}  // namespace talweg
