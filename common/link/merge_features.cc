#include "common/link/merge_features.h"

#include <algorithm>
#include <limits>

#include "common/link/spans.h"

namespace talweg {
namespace {

using Summary = internal::ShardSummary;

void SwapFeatures(Summary& a, Summary& b) {
  a.mutable_keys()->Swap(b.mutable_keys());
  a.mutable_counts()->Swap(b.mutable_counts());
}

}  // namespace

void MergeFeatures(Summary& from, Summary& to) {
  Summary left;
  Summary right;
  SwapFeatures(left, to);
  SwapFeatures(right, from);
  if (left.keys().empty()) return SwapFeatures(right, to);
  const std::span a = View(left.keys());
  const std::span b = View(right.keys());
  const uint32_t* a_counts = left.counts().data();
  const uint32_t* b_counts = right.counts().data();
  const std::span keys = Allocate(to.mutable_keys(), a.size() + b.size());
  const std::span counts = Allocate(to.mutable_counts(), keys.size());
  int size = 0;
  size_t i = 0;
  size_t j = 0;
  // Which key comes next is a coin toss, and so gets no branch.
  for (; i < a.size() && j < b.size(); ++size) {
    const auto take_a = static_cast<uint64_t>(a[i] <= b[j]);
    const auto take_b = static_cast<uint64_t>(b[j] <= a[i]);
    keys[size] = std::min(a[i], b[j]);
    counts[size] = std::min<uint64_t>(take_a * a_counts[i] + take_b * b_counts[j],
                                      std::numeric_limits<uint32_t>::max());
    i += take_a;
    j += take_b;
  }
  const auto append = [&](std::span<const uint64_t> rest, const uint32_t* rest_counts) {
    std::ranges::copy(rest, keys.begin() + size);
    std::copy_n(rest_counts, rest.size(), counts.begin() + size);
    size += static_cast<int>(rest.size());
  };
  append(a.subspan(i), a_counts + i);
  append(b.subspan(j), b_counts + j);
  to.mutable_keys()->Truncate(size);
  to.mutable_counts()->Truncate(size);
}

}  // namespace talweg
