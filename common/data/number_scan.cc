#include "common/data/number_scan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/data/number_scan.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace talweg::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<uint8_t, 64> kBytes;

// Reads `size` bytes from `text`, rounded up to 64. stops(place) is the mask of a vector.
template <class StopsAt>
HWY_INLINE void MarkEach(const uint8_t* text, size_t size, uint8_t* bits, StopsAt stops) {
  for (size_t i = 0; i < size; i += hn::Lanes(kBytes)) {
#if HWY_TARGET == HWY_SCALAR  // One lane fills no byte of bits.
    const int bit = hn::AllTrue(kBytes, stops(text + i)) ? 1 << (i % 8) : 0;
    bits[i / 8] = (i % 8 == 0 ? 0 : bits[i / 8]) | bit;
#else
    hn::StoreMaskBits(kBytes, stops(text + i), bits + (i / 8));
#endif
  }
}

HWY_INLINE auto Holds(const uint8_t* place, uint8_t byte) {
  return hn::Eq(hn::LoadU(kBytes, place), hn::Set(kBytes, byte));
}

void MarkDigitStops(const uint8_t* text, size_t size, uint8_t lead, uint8_t* bits) {
  MarkEach(text, size, bits, [lead](const uint8_t* place) HWY_ATTR {
    const auto values = hn::Sub(hn::LoadU(kBytes, place), hn::Set(kBytes, '0'));
    const auto signs = hn::And(Holds(place, '-'), Holds(place - 1, lead));
    return hn::Not(hn::Or(hn::Lt(values, hn::Set(kBytes, 10)), signs));
  });
}

void MarkCellStops(const uint8_t* text, size_t size, uint8_t separator, uint8_t* bits) {
  MarkEach(text, size, bits, [separator](const uint8_t* place) HWY_ATTR {
    return hn::Or(Holds(place, separator), hn::Or(Holds(place, '\n'), Holds(place, '\r')));
  });
}

}  // namespace
}  // namespace talweg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace talweg {

HWY_EXPORT(MarkDigitStops);
HWY_EXPORT(MarkCellStops);

Stops Stops::OfDigits(std::string_view text, char lead, std::vector<uint8_t>& storage) {
  return {text, HWY_DYNAMIC_DISPATCH(MarkDigitStops), lead, storage};
}

Stops Stops::OfCells(std::string_view text, char separator, std::vector<uint8_t>& storage) {
  return {text, HWY_DYNAMIC_DISPATCH(MarkCellStops), separator, storage};
}

Stops::Stops(std::string_view text, Mark* mark, char special, std::vector<uint8_t>& storage)
    : text_(text.data()) {
  const size_t size = text.size() + 64;
  if (storage.size() < (size / 8) + 16) storage.resize((size / 8) + 16);
  bits_ = storage.data();
  mark(reinterpret_cast<const uint8_t*>(text_), size, special, storage.data());
}

}  // namespace talweg
#endif
