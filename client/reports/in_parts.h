#pragma once

#include <fmt/format.h>

#include <cstddef>

#include "common/base/atomic_file.h"
#include "common/base/status.h"

namespace talweg::cli {

// Calls write_item(i, out) for each item, and hands the text on in parts.
template <class WriteItem>
absl::Status WriteInParts(size_t count, AppendBytes append, WriteItem write_item) {
  constexpr size_t kPartBytes = 64 << 10;
  fmt::memory_buffer text;
  for (size_t i = 0; i < count; ++i) {
    write_item(i, fmt::appender(text));
    if (text.size() < kPartBytes && i + 1 < count) continue;
    RETURN_IF_ERROR(append({text.data(), text.size()}));
    text.clear();
  }
  return absl::OkStatus();
}

}  // namespace talweg::cli
