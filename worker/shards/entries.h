#pragma once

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

// Calls visit(columns, values), where entry e of a row that starts at s has the column
// (columns + s)[e] and the value (values + s)[e].
template <class Visit>
void VisitEntries(const Block& block, Visit visit) {
  std::visit([&](const auto& columns, const auto& values) { visit(Begin(columns), Begin(values)); },
             block.columns, block.values);
}

}  // namespace talweg
