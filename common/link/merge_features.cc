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
  const std::span a = View(left.keys());
  const std::span b = View(right.keys());
  const std::span keys = Allocate(to.mutable_keys(), a.size() + b.size());
  const std::span counts = Allocate(to.mutable_counts(), keys.size());
  int size = 0;
  for (size_t i = 0, j = 0; i < a.size() || j < b.size(); ++size) {
    const bool take_a = j == b.size() || (i < a.size() && a[i] <= b[j]);
    const bool take_b = i == a.size() || (j < b.size() && b[j] <= a[i]);
    keys[size] = take_a ? a[i] : b[j];
    const uint64_t count =
        uint64_t{take_a ? View(left.counts())[i++] : 0} + (take_b ? View(right.counts())[j++] : 0);
    counts[size] = std::min<uint64_t>(count, std::numeric_limits<uint32_t>::max());
  }
  to.mutable_keys()->Truncate(size);
  to.mutable_counts()->Truncate(size);
}

}  // namespace talweg
