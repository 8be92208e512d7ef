#include "common/data/libsvm/plain_entries.h"

#include <algorithm>
#include <bit>

#include "common/data/number_scan.h"
#include "common/data/text_window.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/data/libsvm/plain_entries.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace talweg::HWY_NAMESPACE {
namespace {

using Lists = PlainEntries::Lists;

#if HWY_TARGET == HWY_SCALAR  // Its one lane cannot be seen as eight bytes.

size_t ScanStretch(const char* /*text*/, size_t /*size*/, Lists& /*lists*/) { return 0; }
size_t CopyRun(const Lists& /*lists*/, size_t /*first*/, uint64_t* /*keys*/, double* /*values*/) {
  return 0;
}

#else

namespace hn = hwy::HWY_NAMESPACE;

// Each lane holds eight bytes of text, the first one lowest.
constexpr hn::CappedTag<uint64_t, 8> kWords;
constexpr size_t kLanes = hn::MaxLanes(kWords);
using Words = hn::Vec<decltype(kWords)>;
template <class T>
constexpr hn::Repartition<T, decltype(kWords)> kAs;

HWY_INLINE Words All(uint64_t word) { return Set(kWords, word); }
HWY_INLINE Words AsWords(auto vector) { return BitCast(kWords, vector); }

// A byte is named by setting all its bits.
HWY_INLINE Words NonDigits(Words text) {
  const auto digits = BitCast(kAs<uint8_t>, text) - Set(kAs<uint8_t>, '0');
  return AsWords(VecFromMask(kAs<uint8_t>, Set(kAs<uint8_t>, 9) < digits));
}

// Names the bytes before the first named one.
HWY_INLINE Words Before(Words named) { return AndNot(named, named - All(1)); }

HWY_INLINE Words CountBytes(Words named) {
  return SumsOf8(BitCast(kAs<uint8_t>, named) & Set(kAs<uint8_t>, 1));
}

// As WordValue.
HWY_INLINE Words Value(Words digits) {
  const auto ones = BitCast(kAs<uint16_t>, digits & All(0x0F0F0F0F0F0F0F0F));
  const auto twos = hn::ShiftRight<8>(ones * Set(kAs<uint16_t>, (10 << 8) + 1));
  const auto fours =
      hn::ShiftRight<16>(BitCast(kAs<uint32_t>, twos) * Set(kAs<uint32_t>, (100 << 16) + 1));
  return MulEven(fours, Set(kAs<uint32_t>, 10000)) + hn::ShiftRight<32>(AsWords(fours));
}

size_t FindColons(const char* text, size_t size, Lists& lists) {
  uint64_t* out = lists.colons.data();
  for (size_t at = 0; at < size; at += 64) {
    std::array<uint8_t, 16> marks;  // NOLINT(*-member-init): the first eight are set below.
    for (size_t part = 0; part < 64; part += 8 * kLanes) {
      const auto bytes = LoadU(kAs<uint8_t>, reinterpret_cast<const uint8_t*>(text) + at + part);
      StoreMaskBits(kAs<uint8_t>, bytes == Set(kAs<uint8_t>, ':'), &marks[part / 8]);
    }
    uint64_t bits = LoadWord(marks.data());
    uint64_t* const end = out + std::popcount(bits);
    // Writing too many costs less than a loop whose length cannot be foreseen.
    do {
      for (size_t u = 0; u < 8; ++u, bits = LaterStops(bits)) {
        *out++ = at + __builtin_ctzll(bits | uint64_t{1} << 63);
      }
    } while (bits != 0);
    out = end;
  }
  while (out != lists.colons.data() && out[-1] >= size) --out;
  return out - lists.colons.data();
}

// The steps below are loops of their own. In one, each entry would be a chain so long that the
// processor could not start on the next.

// `keys` has the bytes before each colon. `begins` names those that are no part of the index.
HWY_INLINE void MarkIndices(size_t k, Lists& lists) {
  Words before = NonDigits(Load(kWords, &lists.keys[k]));
  before |= hn::ShiftRight<8>(before);
  before |= hn::ShiftRight<16>(before);
  Store(before | hn::ShiftRight<32>(before), kWords, &lists.begins[k]);
}

// `keys` keeps the index. Sets `begins` to its place, or to -1.
HWY_INLINE void TrimIndices(size_t k, Lists& lists) {
  const Words text = Load(kWords, &lists.keys[k]);
  const Words before = Load(kWords, &lists.begins[k]);
  const Words others = CountBytes(before);
  const Words last = before ^ hn::ShiftRight<8>(before);
  const auto spaced = ((text ^ All(0x2020202020202020)) & last) == All(0);
  const auto plain = AndNot((others & All(7)) == All(0), spaced);
  const Words begins = Load(kWords, &lists.colons[k]) - All(8) + others;
  Store(AndNot(before, text), kWords, &lists.keys[k]);
  Store(IfThenElse(plain, begins, All(UINT64_MAX)), kWords, &lists.begins[k]);
}

// `values` has the bytes after each colon. Sets `ends` to how many of them are a sign or digits.
HWY_INLINE void MeasureWholeParts(size_t k, Lists& lists) {
  const Words text = Load(kWords, &lists.values[k]);
  const auto minus = BitCast(kAs<uint8_t>, text | All(~uint64_t{0xFF})) == Set(kAs<uint8_t>, '-');
  const Words others = AndNot(AsWords(VecFromMask(kAs<uint8_t>, minus)), NonDigits(text));
  Store(CountBytes(Before(others)) & All(7), kWords, &lists.ends[k]);
}

// `fractions` has the next eight bytes. `values` keeps the digits before the point, under a sign
// bit, and `fractions` what follows the point. Sets `ends` to the place of that, or to 0.
HWY_INLINE void SplitAtPoints(size_t k, Lists& lists) {
  const Words text = Load(kWords, &lists.values[k]);
  const Words length = Load(kWords, &lists.ends[k]);
  const Words minus = IfThenElseZero((text & All(0xFF)) == All('-'), All(1));
  const Words bits = hn::ShiftLeft<3>(length);
  const Words room = All(56) - bits;
  const Words rest = text >> bits;
  const auto has_digits = minus < length;
  const auto has_point = And(has_digits, (rest & All(0xFF)) == All('.'));
  // A minus sign becomes a leading 0.
  const Words whole = hn::ShiftLeft<8>(text + minus + minus + minus) << room;
  const Words fraction = hn::ShiftRight<8>(rest) | (Load(kWords, &lists.fractions[k]) << room);
  const Words end = Load(kWords, &lists.colons[k]) + length + IfThenElse(has_point, All(2), All(1));
  Store(whole | hn::ShiftLeft<63>(minus), kWords, &lists.values[k]);
  Store(IfThenElseZero(has_point, fraction), kWords, &lists.fractions[k]);
  Store(IfThenElseZero(has_digits, end), kWords, &lists.ends[k]);
}

// `fractions` keeps its leading digits, and `ends` moves past them.
HWY_INLINE void TrimFractions(size_t k, Lists& lists) {
  const Words text = Load(kWords, &lists.fractions[k]);
  const Words places = Before(NonDigits(text));
  Store(text & places, kWords, &lists.fractions[k]);
  Store(Load(kWords, &lists.ends[k]) + CountBytes(places), kWords, &lists.ends[k]);
}

// Turns `keys` into numbers, and `values` into a sign bit and 10^8 times the number.
HWY_INLINE void ReadDigits(size_t k, Lists& lists) {
  const Words whole = Load(kWords, &lists.values[k]);
  const Words scaled =
      MulEven(BitCast(kAs<uint32_t>, Value(whole)), Set(kAs<uint32_t>, kWordBase)) +
      Value(Load(kWords, &lists.fractions[k]));
  Store(scaled | (whole & All(uint64_t{1} << 63)), kWords, &lists.values[k]);
  Store(Value(Load(kWords, &lists.keys[k])), kWords, &lists.keys[k]);
}

// The arithmetic is that of ScanNumber.
HWY_INLINE auto Unscale(Words scaled) {
  const Words sign = scaled & All(uint64_t{1} << 63);
  const auto size = ConvertTo(kAs<double>, BitCast(kAs<int64_t>, scaled ^ sign));
  return Or(size / Set(kAs<double>, kWordBase), BitCast(kAs<double>, sign));
}

size_t ScanStretch(const char* text, size_t size, Lists& lists) {
  const size_t count = FindColons(text, size, lists);
  std::fill_n(&lists.colons[count], kLanes, 0);
  const size_t padded = (count + kLanes - 1) / kLanes * kLanes;
#pragma GCC unroll 4
  for (size_t k = 0; k < padded; ++k) {
    const char* colon = text + lists.colons[k];
    lists.keys[k] = LoadWord(colon - 8);
    lists.values[k] = LoadWord(colon + 1);
    lists.fractions[k] = LoadWord(colon + 9);
  }
  for (size_t k = 0; k < count; k += kLanes) MarkIndices(k, lists);
  for (size_t k = 0; k < count; k += kLanes) TrimIndices(k, lists);
  for (size_t k = 0; k < count; k += kLanes) MeasureWholeParts(k, lists);
  for (size_t k = 0; k < count; k += kLanes) SplitAtPoints(k, lists);
  for (size_t k = 0; k < count; k += kLanes) TrimFractions(k, lists);
  for (size_t k = 0; k < count; k += kLanes) ReadDigits(k, lists);
  std::fill_n(&lists.begins[count], kLanes + 1, UINT64_MAX);
  return count;
}

// Copies entries up to the first that the next does not follow at once. Returns the number before.
size_t CopyRun(const Lists& lists, size_t first, uint64_t* keys, double* values) {
  for (size_t k = first;; k += kLanes, keys += kLanes, values += kLanes) {
    StoreU(LoadU(kWords, &lists.keys[k]), kWords, keys);
    StoreU(Unscale(LoadU(kWords, &lists.values[k])), kAs<double>, values);
    const auto breaks =
        LoadU(kWords, &lists.ends[k]) + All(1) != LoadU(kWords, &lists.begins[k + 1]);
    if (!AllFalse(kWords, breaks)) return k - first + FindFirstTrue(kWords, breaks);
  }
}

#endif

}  // namespace
}  // namespace talweg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace talweg {

HWY_EXPORT(ScanStretch);
HWY_EXPORT(CopyRun);

void PlainEntries::Start(std::string_view text) {
  end_ = text.data() + text.size();
  count_ = next_ = taken_ = 0;
  given_up_ = false;
}

void PlainEntries::Scan(const char* from) {
  // The others go the slow way, which pays only while they are few.
  const bool poor = taken_ + count_ / 6 + 16 < count_;
  stretch_ = from;
  next_ = taken_ = 0;
  const size_t size = poor ? 0 : std::min<size_t>(kStretchBytes, end_ - from);
  count_ = HWY_DYNAMIC_DISPATCH(ScanStretch)(from, size, *lists_);
  given_up_ = count_ == 0;
}

size_t PlainEntries::Take(const char*& at, uint64_t* keys, double* values) {
  const Lists& lists = *lists_;
  while (next_ < count_ && stretch_ + lists.colons[next_] < at) ++next_;
  if (next_ == count_ && !given_up_) Scan(at);
  if (given_up_ || lists.begins[next_] != static_cast<size_t>(at - stretch_)) return 0;
  size_t count = HWY_DYNAMIC_DISPATCH(CopyRun)(lists, next_, keys, values);
  // The last one may go on, with an exponent or more digits.
  const size_t end = lists.ends[next_ + count];
  if (end != 0 && (IsLineEnd(stretch_[end]) || stretch_[end] == ' ')) ++count;
  if (count == 0) return 0;
  next_ += count;
  taken_ += count;
  at = stretch_ + lists.ends[next_ - 1];
  return count;
}

}  // namespace talweg
#endif
