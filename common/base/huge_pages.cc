// Rows and vectors in huge pages cost a 500th of the page faults, and random access to them misses
// the TLB far less. Most systems hand such pages out only when asked, and malloc does not ask.

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <new>

// The sanitizers bring their own.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

// NOLINTBEGIN(*-no-malloc, *-owning-memory)
void* operator new(size_t bytes) {
  constexpr size_t kLongList = 128 << 10;
  constexpr size_t kHugePage = 2 << 20;
  auto* const memory = static_cast<char*>(std::malloc(bytes));
  if (memory == nullptr) throw std::bad_alloc();
  if (bytes >= kLongList) {
    // It asks for the page after the list too: once malloc has written there, it is too late.
    const size_t lead = reinterpret_cast<uintptr_t>(memory) % kHugePage;
    madvise(memory - lead, ((lead + bytes) / kHugePage + 2) * kHugePage, MADV_HUGEPAGE);
  }
  return memory;
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }
// NOLINTEND(*-no-malloc, *-owning-memory)

#endif
