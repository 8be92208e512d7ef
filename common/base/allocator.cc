#include "common/base/allocator.h"

#include <malloc.h>
#include <sys/prctl.h>

#include <algorithm>

#include "common/base/cpu_count.h"
#include "common/base/spare_lists.h"

namespace talweg {

void KeepFreedMemory() {
  mallopt(M_MMAP_THRESHOLD, kMappedBytes);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
  mallopt(M_TOP_PAD, 64 << 20);  // A thread's heap of this size then stays when it is empty.
  // Vectors pass between threads, and each arena would keep a set of its own.
  mallopt(M_ARENA_MAX, 1 + UsableCpus() / 4);
}

void KeepFreedMemoryUnder(uint64_t limit) {
  // Every arena but the first may keep 64 MiB that malloc_trim does not reach.
  mallopt(M_ARENA_MAX, 1 + static_cast<int>(std::min<uint64_t>(UsableCpus() / 4, limit >> 31)));
  // The kernel fills half-empty huge pages up again, which a small limit has no slack for.
  if (limit < (uint64_t{1} << 30)) prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
}

void ReturnFreedMemory() {
  FreeSpareLists();
  malloc_trim(0);
}

}  // namespace talweg
