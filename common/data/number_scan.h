#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

// How the readers turn digits into numbers. One SIMD pass marks where runs of digits stop. A
// number's length is then a count of bits, with no loop to mispredict, and the processor can start
// on the next number long before it has finished this one.
namespace talweg {

static_assert(std::endian::native == std::endian::little);

inline uint64_t LoadWord(const void* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// A bit for each byte of a text, set where a run of some bytes stops. The text must have a
// TextWindow's padding. The bits go into `storage`.
class Stops {
 public:
  static constexpr size_t kLeastBits = 57;

  // At every byte but a digit and a minus sign that directly follows `lead`.
  static Stops OfDigits(std::string_view text, char lead, std::vector<uint8_t>& storage);
  // At every separator and line end.
  static Stops OfCells(std::string_view text, char separator, std::vector<uint8_t>& storage);

  // The bits for at least kLeastBits bytes from `place` on, lowest first.
  uint64_t From(const char* place) const {
    const auto offset = static_cast<size_t>(place - text_);
    return LoadWord(bits_ + (offset / 8)) >> (offset % 8);
  }

 private:
  using Mark = void(const uint8_t* text, size_t size, uint8_t special, uint8_t* bits);
  Stops(std::string_view text, Mark* mark, char special, std::vector<uint8_t>& storage);

  const char* text_;
  const uint8_t* bits_;
};

inline size_t FirstStop(uint64_t stops) { return static_cast<unsigned>(std::countr_zero(stops)); }
inline uint64_t LaterStops(uint64_t stops) { return stops & (stops - 1); }

// Of eight digits, in which a zero byte counts as 0. Neighbours merge into numbers of two digits,
// then four, then eight.
inline uint64_t WordValue(uint64_t word) {
  word = ((word & 0x0F0F0F0F0F0F0F0F) * ((10 << 8) + 1) >> 8) & 0x00FF00FF00FF00FF;
  word = (word * ((100 << 16) + 1) >> 16) & 0x0000FFFF0000FFFF;
  return word * ((uint64_t{10000} << 32) + 1) >> 32;
}

inline constexpr uint64_t kWordBase = 100000000;

// Of one to eight digits. It reads eight bytes.
inline uint64_t DigitsValue(const char* digits, size_t count) {
  return WordValue(LoadWord(digits) << (64 - (8 * count)));
}

// Writes one or more digits after those of `value`. False if the result needs more than 64 bits.
inline bool AppendDigits(const char* digits, size_t count, uint64_t& value) {
  static constexpr std::array<uint64_t, 9> kPowers = {1,      10,      100,      1000,     10000,
                                                      100000, 1000000, 10000000, kWordBase};
  const auto append = [&](size_t at, size_t length) {
    return !__builtin_mul_overflow(value, kPowers[length], &value) &&
           !__builtin_add_overflow(value, DigitsValue(digits + at, length), &value);
  };
  size_t done = 0;
  for (; count - done > 8; done += 8) {
    if (!append(done, 8)) return false;
  }
  return append(done, count - done);
}

// 5^places must fit in 64 bits.
inline constexpr size_t kMostPlaces = 27;

// digits / 10^places, correctly rounded. For the 16 or 17 digits that programs write by default.
double LongDecimal(uint64_t digits, size_t places);

struct ScannedNumber {
  double value;
  const char* end;  // Null if there is no finite number.
};

// The longest number that [text, limit) starts with. It needs no padding.
ScannedNumber ScanAnyNumber(const char* text, const char* limit);

// The same result for base + begin, sooner. `stops` is From(base), less those before `begin`.
// With at most seven digits before the point and eight after it, 10^8 times the number is exact as
// a double, so one division gives the correctly rounded value.
[[gnu::always_inline]] inline ScannedNumber ScanNumber(const char* base, size_t begin,
                                                       uint64_t stops, const char* limit) {
  static constexpr std::array<double, 2> kSigns = {1, -1};  // A branch would be a coin toss.
  const size_t negative = base[begin] == '-' ? 1 : 0;
  const char* digits = base + begin + negative;
  const char* end = base + FirstStop(stops);
  const auto count = static_cast<size_t>(end - digits);
  if (count == 0 || count > 7) [[unlikely]] {
    return ScanAnyNumber(base + begin, limit);
  }
  const uint64_t whole = count == 1 ? *digits - '0' : DigitsValue(digits, count);
  double value = 0;
  if (*end == '.') {
    const char* fraction = end + 1;
    end = base + FirstStop(LaterStops(stops));
    const auto places = static_cast<size_t>(end - fraction);
    if (places >= 1 && places <= 8) [[likely]] {
      const uint64_t part = WordValue(LoadWord(fraction) & (UINT64_MAX >> (64 - (8 * places))));
      value = static_cast<double>(static_cast<int64_t>((whole * kWordBase) + part)) / kWordBase;
    } else if (uint64_t all = whole;
               places >= 1 && places <= kMostPlaces && AppendDigits(fraction, places, all)) {
      value = LongDecimal(all, places);
    } else {
      return ScanAnyNumber(base + begin, limit);
    }
  } else {
    value = static_cast<double>(static_cast<int64_t>(whole));
  }
  if (*end == 'e' || *end == 'E') [[unlikely]] {
    return ScanAnyNumber(base + begin, limit);
  }
  return {value * kSigns[negative], end};
}

}  // namespace talweg
