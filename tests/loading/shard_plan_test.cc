#include "server/loading/on_workers/shard_plan.h"

#include <gmock/gmock.h>

#include "common/base/random.h"
#include "common/job/spec.h"
#include "server/loading/shard_sizes.h"

namespace talweg {
namespace {

using testing::ElementsAre;

internal::DataLayout FilesOf(const std::vector<uint64_t>& sizes) {
  internal::DataLayout layout;
  for (const uint64_t size : sizes) layout.add_files()->set_size(size);
  return layout;
}

std::vector<int> FirstFiles(const std::vector<uint64_t>& sizes, uint32_t shards) {
  const ShardPlan plan(FilesOf(sizes), shards);
  std::vector<int> files(shards);
  for (uint32_t shard = 0; shard < shards; ++shard)
    files[shard] = plan.GroupOfShard(shard).first_file;
  return files;
}

TEST(ShardPlanTest, FilesGetShardsInProportionOrShareThemWithNeighbours) {
  EXPECT_THAT(FirstFiles({300, 0, 100, 200}, 7), ElementsAre(0, 0, 0, 1, 2, 3, 3));
  EXPECT_THAT(FirstFiles({10, 10, 10, 30, 15, 15}, 3), ElementsAre(0, 3, 4));
  EXPECT_THAT(FirstFiles({0, 0, 0, 100}, 3), ElementsAre(0, 2, 3));
}

TEST(ShardPlanTest, TheDefaultGivesEachFileAShardWithinTheLimit) {
  constexpr uint64_t kGiB = 1 << 30;
  for (const uint64_t size : {uint64_t{0}, uint64_t{1}, kGiB / 100, 77 * kGiB}) {
    EXPECT_EQ(ShardPlan::DefaultShards(FilesOf({size})), DefaultShards(size));
  }
  EXPECT_EQ(ShardPlan::DefaultShards(FilesOf({kGiB, 5, 5})), DefaultShards(kGiB) + 2);
  EXPECT_EQ(ShardPlan::DefaultShards(FilesOf(std::vector<uint64_t>(70'000, 9))), kMaxShards);
}

TEST(ShardPlanTest, EveryByteGoesOnceToAShardOfItsFile) {
  Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<uint64_t> sizes(1 + random.Below(8));
    for (uint64_t& size : sizes) size = random.Below(4) == 0 ? 0 : random.Below(5000);
    const uint32_t shards = 1 + random.Below(12);
    const ShardPlan plan(FilesOf(sizes), shards);
    std::vector<std::vector<internal::Piece>> by_file(sizes.size());
    for (uint32_t file = 0; file < sizes.size(); ++file) {
      for (uint64_t begin = 0; begin < sizes[file]; begin = by_file[file].back().end()) {
        internal::Piece& piece = by_file[file].emplace_back();
        piece.set_file(file);
        piece.set_begin(begin);
        piece.set_end(std::min(sizes[file], begin + plan.PieceBytesOfFile(file)));
      }
    }
    std::vector<uint64_t> dealt(sizes.size());
    for (size_t place = 0; const internal::Piece& piece : plan.Deal(by_file)) {
      const ShardPlan::Group& group = plan.GroupOfShard(place++ % shards);
      ASSERT_GE(piece.file(), group.first_file);
      ASSERT_LT(piece.file(), group.first_file + group.files);
      if (piece.end() == 0) continue;
      ASSERT_EQ(std::exchange(dealt[piece.file()], piece.end()), piece.begin());
    }
    ASSERT_EQ(dealt, sizes);
  }
}

}  // namespace
}  // namespace talweg
