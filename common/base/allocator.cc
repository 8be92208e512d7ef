#include "common/base/allocator.h"

#include <malloc.h>

#include "common/base/cpu_count.h"

namespace talweg {

void KeepFreedMemory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);  // The most that glibc accepts.
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
  mallopt(M_TOP_PAD, 64 << 20);  // A thread's heap of this size then stays when it is empty.
  // Vectors pass between threads, and each arena would keep a set of its own.
  mallopt(M_ARENA_MAX, 1 + UsableCpus() / 4);
}

}  // namespace talweg
