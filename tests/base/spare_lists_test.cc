#include "common/base/spare_lists.h"

#include <gtest/gtest.h>

#include <cstdlib>

// NOLINTBEGIN(*-no-malloc, *-owning-memory, *-unix.Malloc)
namespace talweg {
namespace {

void* GiveNew(size_t bytes) {
  void* list = std::malloc(bytes);
  GiveSpareList(list);
  return list;
}

TEST(SpareListsTest, AListServesOnceForAboutItsSize) {
  const KeepSpareLists keep;
  const void* list = GiveNew(2 * kMappedBytes);
  void* again = TakeSpareList(2 * kMappedBytes - 1000);
  EXPECT_EQ(again, list);
  EXPECT_EQ(TakeSpareList(2 * kMappedBytes), nullptr);
  std::free(again);
}

TEST(SpareListsTest, AnotherSizeDisplacesAsManyBytes) {
  const KeepSpareLists keep;
  for (int i = 0; i < 3; ++i) GiveNew(2 * kMappedBytes);
  EXPECT_EQ(TakeSpareList(3 * kMappedBytes), nullptr);
  void* left = TakeSpareList(2 * kMappedBytes);
  EXPECT_NE(left, nullptr);
  EXPECT_EQ(TakeSpareList(2 * kMappedBytes), nullptr);
  std::free(left);
}

TEST(SpareListsTest, NoneOutlastsItsKeeper) {
  {
    const KeepSpareLists keep;
    GiveNew(kMappedBytes);
  }
  EXPECT_EQ(TakeSpareList(kMappedBytes), nullptr);
  GiveNew(kMappedBytes);
  EXPECT_EQ(TakeSpareList(kMappedBytes), nullptr);
}

}  // namespace
}  // namespace talweg
// NOLINTEND(*-no-malloc, *-owning-memory, *-unix.Malloc)
