#pragma once

#include <cstdint>

namespace talweg {

// Every round allocates and frees vectors of the model's size. By default malloc hands each back
// to the system, and then pays a page fault for every 4 KiB of the next. For main() to call.
void KeepFreedMemory();

// For a process that must stay under `limit` bytes, after the above and before it starts threads.
void KeepFreedMemoryUnder(uint64_t limit);

// Hands back to the system what malloc keeps.
void ReturnFreedMemory();

}  // namespace talweg
