#pragma once

#include <algorithm>
#include <functional>

namespace talweg {

// Whether each element is greater than the one before: sorted, and with no repeats.
template <class Range>
bool Ascends(const Range& list) {
  return std::ranges::adjacent_find(list, std::greater_equal()) == list.end();
}

}  // namespace talweg
