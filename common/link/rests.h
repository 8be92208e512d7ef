#pragma once

#include <cstddef>

#include "talweg/internal/task.pb.h"

namespace talweg {

// A row's part of Rests.
inline constexpr size_t kRestBytes = sizeof(float) + 1;

inline bool CoversRows(const internal::Rests& rests, size_t rows) {
  return static_cast<size_t>(rests.scores_size()) == rows && rests.rounds().size() == rows;
}

}  // namespace talweg
