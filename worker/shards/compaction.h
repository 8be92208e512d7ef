#pragma once

#include <span>
#include <vector>

#include "worker/storage/block.h"

namespace talweg {

inline constexpr uint32_t kDroppedColumn = UINT32_MAX;

// Removes the entries whose column is kDroppedColumn. The columns must have 32 bits.
void RemoveDroppedEntries(Block& block);
// Gives a block the 32-bit columns numbers[column], and does the same.
void RenumberColumns(std::span<const uint32_t> numbers, Block& block);

// Gives a block the narrowest values that will do, and returns whether any was rounded.
// `slack` zeros follow them, for a block that is to be dense.
bool StoreValues(std::span<const double> values, bool may_round, Block& block, size_t slack = 0);

// Whether its values could serve a dense block as they are.
bool HasSlack(const Block& block);

// Turns a block with 32-bit columns into a dense one if two in five cells are there, or else gives
// it 16-bit columns if they do.
void CompactColumns(size_t width, Block& block);

// For each row. `values` are those that the block was given to store.
std::vector<double> SquaredNorms(const Block& block, std::span<const double> values);

}  // namespace talweg
