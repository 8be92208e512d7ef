// Vectors of the model's size in huge pages cost a 500th of the page faults, and random access to
// them misses the TLB far less. Most systems hand such pages out only when asked, and malloc does
// not ask.
//
// The shorter lists of rows are left out. They are read in order and gain little, and a virtual
// machine that returns its free huge pages to the host is slow to get that many back. They get all
// their pages in one call instead, which takes a third less time than a fault for each.

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <new>

#include "common/base/spare_lists.h"

// The sanitizers bring their own.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

// NOLINTBEGIN(*-no-malloc, *-owning-memory)
void* operator new(size_t bytes) {
  constexpr size_t kPage = 4 << 10;
  constexpr size_t kSeveralPages = 16 << 10;
  constexpr size_t kLongList = 1 << 20;
  constexpr size_t kHugePage = 2 << 20;
  if (bytes >= talweg::kMappedBytes) {
    if (void* const spare = talweg::TakeSpareList(bytes)) return spare;
  }
  auto* const memory = static_cast<char*>(std::malloc(bytes));
  if (memory == nullptr) throw std::bad_alloc();
  const size_t lead = reinterpret_cast<uintptr_t>(memory) % kHugePage;
  if (bytes >= talweg::kMappedBytes) {
    madvise(memory - lead + kHugePage, ((lead + bytes) / kHugePage - 1) * kHugePage, MADV_HUGEPAGE);
  } else if (bytes >= kLongList) {
    // Around it lies more of the heap. Once malloc has written to the next page, it is too late.
    madvise(memory - lead, ((lead + bytes) / kHugePage + 2) * kHugePage, MADV_HUGEPAGE);
  } else if (bytes >= kSeveralPages) {
    madvise(memory - lead % kPage, lead % kPage + bytes, MADV_POPULATE_WRITE);
  }
  return memory;
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t bytes) noexcept {
  bytes >= talweg::kMappedBytes ? talweg::GiveSpareList(memory) : std::free(memory);
}
// NOLINTEND(*-no-malloc, *-owning-memory)

#endif
