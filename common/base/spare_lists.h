#pragma once

#include <cstddef>

// malloc gives a very long list a mapping of its own, which it hands back to the system when the
// list is freed. The system then has to clear the pages of the next, in every round.
namespace talweg {

// The size from which a list is that long. It is the most that glibc accepts.
inline constexpr size_t kMappedBytes = 32 << 20;

// While there is one of these, the programs keep such lists for reuse. They never make the long
// lists take more memory than those in use have taken at some time.
class KeepSpareLists {
 public:
  // Frees the spare lists, since its owner counts on the memory that nobody uses.
  KeepSpareLists();
  KeepSpareLists(const KeepSpareLists&) = delete;
  KeepSpareLists& operator=(const KeepSpareLists&) = delete;
  // Frees the spare lists, since they may have been its owner's.
  ~KeepSpareLists();
};

// For operator new. If no spare list fits, it frees as many bytes of them, and returns null.
void* TakeSpareList(size_t bytes);
// For operator delete: keeps the list, or frees it.
void GiveSpareList(void* memory);

void FreeSpareLists();

}  // namespace talweg
