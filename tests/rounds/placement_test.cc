#include "server/rounds/placement.h"

#include <gmock/gmock.h>

#include <string_view>

namespace talweg {
namespace {

using testing::ElementsAre;

// Such as "0110".
std::vector<bool> Shards(std::string_view marks) {
  std::vector<bool> shards;
  for (const char mark : marks) shards.push_back(mark == '1');
  return shards;
}

class PlacementTest : public testing::Test {
 protected:
  PlacementTest() {
    for (const WorkerId id : {1, 2}) {
      workers_.push_back({.id = id, .readable = Shards("1111"), .cached = Shards("0000")});
    }
  }

  std::vector<WorkerId> Place(const std::vector<WorkerId>& before = {0, 0, 0, 0}) const {
    std::vector after = PlaceShards(before, workers_);
    EXPECT_EQ(PlaceShards(after, workers_), after) << "it does not come to rest";
    return after;
  }

  std::vector<Applicant> workers_;
};

TEST_F(PlacementTest, GivesRunsInProportionToThreads) {
  EXPECT_THAT(Place(), ElementsAre(1, 1, 2, 2));
  workers_[1].threads = 3;
  EXPECT_THAT(Place(), ElementsAre(1, 2, 2, 2));
}

// In one run, the second worker's five shards would need three sums.
TEST_F(PlacementTest, GivesWholeSubtreesOfTheSumTree) {
  workers_.clear();
  for (const WorkerId id : {1, 2, 3}) {
    workers_.push_back({.id = id,
                        .threads = id == 3 ? 6U : 5U,
                        .readable = std::vector(16, true),
                        .cached = std::vector(16, false)});
  }
  EXPECT_THAT(Place(std::vector<WorkerId>(16)),
              ElementsAre(1, 1, 1, 1, 1, 2, 3, 3, 2, 2, 2, 2, 3, 3, 3, 3));
}

TEST_F(PlacementTest, MovesFewShards) { EXPECT_THAT(Place({2, 7, 2, 2}), ElementsAre(1, 1, 2, 2)); }

TEST_F(PlacementTest, PrefersWhereShardsAreCached) {
  workers_[0].cached = Shards("1111");
  workers_[1].cached = Shards("1010");
  EXPECT_THAT(Place(), ElementsAre(2, 1, 2, 1));
}

TEST_F(PlacementTest, HeedsMemory) {
  workers_[0].room = 1.5;
  EXPECT_THAT(Place(), ElementsAre(1, 2, 2, 2));
  // If they fit nowhere, all are equally overfull.
  workers_[0].room = 0.3;
  workers_[1].room = 0.1;
  EXPECT_THAT(Place(), ElementsAre(1, 1, 1, 2));
}

TEST_F(PlacementTest, HeedsWhoCanRead) {
  workers_[1].readable = Shards("1100");
  EXPECT_THAT(Place(), ElementsAre(2, 2, 1, 1));
  workers_[0].readable = Shards("0010");
  EXPECT_THAT(Place(), ElementsAre(2, 2, 1, kNobody));
}

TEST_F(PlacementTest, GivesASlowWorkerOnlyWhatNoOtherCanRead) {
  workers_[0].slow = true;
  EXPECT_THAT(Place({1, 1, 2, 2}), ElementsAre(2, 2, 2, 2));
  workers_[1].readable = Shards("0111");
  EXPECT_THAT(Place(), ElementsAre(1, 2, 2, 2));
}

}  // namespace
}  // namespace talweg
