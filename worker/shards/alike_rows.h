#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "worker/storage/shared_list.h"

// In dense data every row has the same keys, so what follows from them is worked out for one row.
namespace talweg {

// The length of a row if there are several and all have the same keys in the same order, else 0.
template <class Key>
size_t CommonWidth(std::span<const uint32_t> starts, std::span<const Key> keys) {
  if (starts.size() < 3) return 0;
  const size_t width = starts[1];
  for (size_t i = 2; i < starts.size(); ++i) {
    if (starts[i] != i * width) return 0;
  }
  return std::equal(keys.begin() + width, keys.end(), keys.begin()) ? width : 0;
}

// Lets the blocks of such rows share one list of codes. Thread-safe.
class RepeatedCodes {
 public:
  SharedList<uint32_t> Repeat(std::span<const uint32_t> row, size_t times) {
    const std::scoped_lock lock(mutex_);
    const size_t size = row.size() * times;
    std::shared_ptr list = latest_.lock();
    if (!list || width_ != row.size() || list->size() < size ||
        !std::ranges::equal(row, std::span(*list).first(width_))) {
      list = std::make_shared<std::vector<uint32_t>>();
      // Pieces differ a little in their number of rows.
      const size_t rows = times + times / 16 + 1;
      list->reserve(rows * row.size());
      for (size_t i = 0; i < rows; ++i) list->insert(list->end(), row.begin(), row.end());
      latest_ = list;
      width_ = row.size();
    }
    return {std::span(*list).first(size), list, ListHome::kHeap};
  }

 private:
  std::mutex mutex_;
  std::weak_ptr<std::vector<uint32_t>> latest_;
  size_t width_ = 0;
};

}  // namespace talweg
