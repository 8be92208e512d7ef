// malloc maps a list of over 32 MiB afresh each time, and every round makes several. In huge pages
// they cost a 500th of the page faults, and random access misses the TLB far less.

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <new>

// The sanitizers bring their own.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

// NOLINTBEGIN(*-no-malloc, *-owning-memory)
void* operator new(size_t bytes) {
  constexpr size_t kMappedBytes = 32 << 20;
  constexpr size_t kHugePage = 2 << 20;
  auto* const memory = static_cast<char*>(std::malloc(bytes));
  if (memory == nullptr) throw std::bad_alloc();
  if (bytes >= kMappedBytes) {
    const size_t lead = -reinterpret_cast<uintptr_t>(memory) % kHugePage;
    madvise(memory + lead, (bytes - lead) / kHugePage * kHugePage, MADV_HUGEPAGE);  // Only a wish.
  }
  return memory;
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }
// NOLINTEND(*-no-malloc, *-owning-memory)

#endif
