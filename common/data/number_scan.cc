#include "common/data/number_scan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/data/number_scan.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace talweg::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Reads the byte before `text`, and `size` rounded up to 64 from it.
void MarkStops(const uint8_t* text, size_t size, uint8_t lead, uint8_t* bits) {
#if HWY_TARGET == HWY_SCALAR  // One lane fills no byte of bits.
  for (size_t i = 0; i < size; ++i) {
    const bool goes_on =
        (text[i] >= '0' && text[i] <= '9') || (text[i] == '-' && text[i - 1] == lead);
    bits[i / 8] = (i % 8 == 0 ? 0 : bits[i / 8]) | (goes_on ? 0 : 1 << (i % 8));
  }
#else
  const hn::CappedTag<uint8_t, 64> d;
  for (size_t i = 0; i < size; i += hn::Lanes(d)) {
    const auto bytes = hn::LoadU(d, text + i);
    const auto digits = hn::Lt(hn::Sub(bytes, hn::Set(d, '0')), hn::Set(d, 10));
    const auto signs = hn::And(hn::Eq(bytes, hn::Set(d, '-')),
                               hn::Eq(hn::LoadU(d, text + i - 1), hn::Set(d, lead)));
    hn::StoreMaskBits(d, hn::Not(hn::Or(digits, signs)), bits + (i / 8));
  }
#endif
}

}  // namespace
}  // namespace talweg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace talweg {

HWY_EXPORT(MarkStops);

Stops::Stops(std::string_view text, char lead, std::vector<uint8_t>& storage) : text_(text.data()) {
  const size_t size = text.size() + 64;
  if (storage.size() < (size / 8) + 16) storage.resize((size / 8) + 16);
  bits_ = storage.data();
  HWY_DYNAMIC_DISPATCH(MarkStops)(reinterpret_cast<const uint8_t*>(text_), size, lead,
                                  storage.data());
}

}  // namespace talweg
#endif
