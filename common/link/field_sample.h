#pragma once

#include <cstdint>

namespace talweg {

// What so many rows count for against FindFields.entries. Each takes memory, however short it is.
constexpr uint64_t SampledEntries(uint64_t entries, uint64_t rows) { return entries + 4 * rows; }

}  // namespace talweg
