#pragma once

#include <cstdint>

#include "talweg/internal/data.pb.h"

namespace talweg {

uint64_t TotalBytes(const internal::DataLayout& layout);

// It follows from the size of the files alone, so that the model does not depend on the cluster.
uint32_t DefaultShards(uint64_t bytes);

// The size of the pieces that are dealt out to the shards in turn.
uint64_t PieceBytes(uint64_t bytes, uint32_t shards);

}  // namespace talweg
