#include "common/base/spare_lists.h"

#include <malloc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <mutex>
#include <utility>

// NOLINTBEGIN(*-no-malloc, *-owning-memory)
namespace talweg {
namespace {

struct Spares {
  std::mutex mutex;
  int keepers = 0;
  std::array<void*, 32> lists{};  // Null where there is none.
};

// They are part of the allocator, of which a process has one.
constinit Spares spares;  // NOLINT(*-non-const-global-variables)

}  // namespace

KeepSpareLists::KeepSpareLists() {
  FreeSpareLists();
  const std::scoped_lock lock(spares.mutex);
  ++spares.keepers;
}

KeepSpareLists::~KeepSpareLists() {
  {
    const std::scoped_lock lock(spares.mutex);
    --spares.keepers;
  }
  FreeSpareLists();
}

void* TakeSpareList(size_t bytes) {
  const std::scoped_lock lock(spares.mutex);
  for (void*& list : spares.lists) {
    const size_t size = malloc_usable_size(list);
    if (size >= bytes && size - bytes <= bytes / 8) return std::exchange(list, nullptr);
  }
  for (size_t freed = 0; void*& list : spares.lists) {
    if (freed >= bytes) break;
    freed += malloc_usable_size(list);
    std::free(std::exchange(list, nullptr));
  }
  return nullptr;
}

void GiveSpareList(void* memory) {
  {
    const std::scoped_lock lock(spares.mutex);
    const auto place = std::ranges::find(spares.lists, nullptr);
    if (spares.keepers > 0 && place != spares.lists.end()) std::swap(*place, memory);
  }
  std::free(memory);
}

void FreeSpareLists() {
  const std::scoped_lock lock(spares.mutex);
  for (void*& list : spares.lists) std::free(std::exchange(list, nullptr));
}

}  // namespace talweg
// NOLINTEND(*-no-malloc, *-owning-memory)
