#include "common/link/sum_tree.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <deque>
#include <span>
#include <vector>

#include "common/base/permutation.h"

namespace talweg {
namespace {

double AddHalves(std::span<const double> terms) {
  if (terms.size() == 1) return terms[0];
  const size_t half = std::bit_ceil(terms.size()) / 2;
  return AddHalves(terms.first(half)) + AddHalves(terms.subspan(half));
}

TEST(SumTreeTest, TheBitsDoNotDependOnWhoAddsWhatOrWhen) {
  for (uint64_t seed = 0; seed < 600; ++seed) {
    Random random(seed);
    const uint32_t shards = 1 + random.Below(33);
    std::deque<SumTree> workers;
    for (uint64_t i = 0; i <= seed % 4; ++i) workers.emplace_back(shards);
    std::vector<double> terms(shards);
    const Permutation order(shards, seed);
    for (uint32_t i = 0; i < shards; ++i) {
      const uint32_t shard = order[i];
      if (i > 0 && random.Below(3) < seed % 3) continue;  // The round leaves this shard out.
      terms[shard] = std::ldexp(random.Uniform() - 0.5, static_cast<int>(random.Below(30)));
      internal::Sum sum;
      sum.set_loss(terms[shard]);
      sum.add_vector(-terms[shard]);
      ASSERT_TRUE(workers[random.Below(workers.size())].Add(0, shard, sum).ok());
    }

    SumTree server(shards);
    for (SumTree& worker : workers) {
      internal::Report report;
      worker.TakePartials(report);
      for (const internal::Partial& partial : report.partials()) {
        ASSERT_TRUE(server.Add(partial.level(), partial.index(), partial.sum()).ok());
      }
    }
    const absl::StatusOr<internal::Sum> total = server.TakeTotal();
    ASSERT_TRUE(total.ok());
    ASSERT_EQ(total->loss(), AddHalves(terms)) << "seed " << seed;
    ASSERT_EQ(total->vector().at(0), -AddHalves(terms)) << "seed " << seed;
  }
}

TEST(SumTreeTest, RefusesVectorsOfDifferentLengths) {
  SumTree tree(2);
  internal::Sum sum;
  sum.add_vector(1);
  EXPECT_TRUE(tree.Add(0, 0, sum).ok());
  sum.add_vector(2);
  EXPECT_FALSE(tree.Add(0, 1, sum).ok());
}

}  // namespace
}  // namespace talweg
