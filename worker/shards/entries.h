#pragma once

#include <algorithm>
#include <type_traits>

#include "worker/storage/block.h"

namespace talweg {

// Stand-ins for the lists that a block leaves out, so that one loop serves every layout.
struct CountingColumns {
  size_t operator[](size_t e) const { return e; }
  CountingColumns operator+(size_t /*start*/) const { return {}; }
};
struct UnitValues {
  double operator[](size_t /*e*/) const { return 1; }
  UnitValues operator+(size_t /*start*/) const { return {}; }
};

inline CountingColumns Begin(Block::AllColumns /*tag*/) { return {}; }
inline UnitValues Begin(Block::Ones /*tag*/) { return {}; }
template <class T>
const T* Begin(const SharedList<T>& list) {
  return list.data();
}

// When what the columns point to outgrows the cache, loops ask for that of the entry this far
// ahead. Most entries hit the cache, so it takes that many to cover one trip to the memory.
inline constexpr size_t kAhead = 384;

// They do so for the rows that end before the entry that this returns.
template <class Columns>
size_t LookAheadLimit(const Block& block, size_t bytes) {
  constexpr size_t kCachedBytes = 2'400'000;
  const size_t entries = block.starts.back();
  return std::is_pointer_v<Columns> && bytes > kCachedBytes ? entries - std::min(entries, kAhead)
                                                            : 0;
}

// Calls visit(columns, values), where entry e of a row that starts at s has the column
// (columns + s)[e] and the value (values + s)[e].
template <class Visit>
void VisitEntries(const Block& block, Visit visit) {
  // Visited one by one, the variants become two switches instead of a call through a table.
  const auto with_columns = [&](const auto& columns) {
    std::visit([&](const auto& values) { visit(Begin(columns), Begin(values)); }, block.values);
  };
  std::visit(with_columns, block.columns);
}

}  // namespace talweg
