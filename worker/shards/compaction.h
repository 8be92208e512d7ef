#pragma once

#include <span>

#include "common/data/parsed_rows.h"
#include "worker/shards/shard.h"

namespace talweg {

void DropWeightlessRows(ParsedRows& rows);

// Gives a block the narrowest values that will do, and returns whether any was rounded.
bool StoreValues(std::span<const double> values, bool may_round, Block& block);

// Turns a block with 32-bit columns into a dense one if half its cells are there, or else gives
// it 16-bit columns if they do.
void CompactColumns(size_t width, Block& block);

double SumOfSquares(std::span<const double> values);

}  // namespace talweg
