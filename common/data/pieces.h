#pragma once

#include <cstdint>
#include <vector>

#include "common/base/thread_pool.h"
#include "common/data/files/file.h"
#include "talweg/internal/data.pb.h"

namespace talweg {

// Cuts the files into pieces of about `piece_bytes`, in order. Each row is in exactly one.
absl::StatusOr<std::vector<internal::Piece>> CutIntoPieces(const internal::DataLayout& layout,
                                                           uint64_t piece_bytes,
                                                           const FileSource& source,
                                                           ThreadPool& pool);

}  // namespace talweg
