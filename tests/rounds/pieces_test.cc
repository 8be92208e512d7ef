#include <gtest/gtest.h>

#include "server/loading/shard_sizes.h"

namespace talweg {
namespace {

TEST(PiecesTest, ManyShardsDoNotCutAFileIntoCrumbs) {
  EXPECT_EQ(PieceBytes(24'000, 5000), 64);
  EXPECT_EQ(PieceBytes(2560, 5000), 10);
}

TEST(PiecesTest, EachShardGetsEightPiecesOfASmallFile) {
  EXPECT_EQ(PieceBytes(31'999, 4), 1000);
  EXPECT_EQ(PieceBytes(47, 3), 2);
}

}  // namespace
}  // namespace talweg
