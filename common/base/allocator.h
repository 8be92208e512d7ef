#pragma once

namespace talweg {

// Every round allocates and frees vectors of the model's size. By default malloc hands each back
// to the system, and then pays a page fault for every 4 KiB of the next. For main() to call.
void KeepFreedMemory();

}  // namespace talweg
