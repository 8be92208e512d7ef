#include "server/loading/dictionary.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "common/data/tables/feature_keys.h"

namespace talweg {
namespace {

// Enough for several threads to have a part.
constexpr uint64_t kKeys = 30'000;

// Has every `spacing`-th key.
internal::Dictionary Every(uint64_t spacing) {
  internal::Dictionary dictionary;
  for (uint64_t key = 0; key < kKeys; key += spacing) {
    const std::string spelling = fmt::format("v{}", key);
    dictionary.add_keys(kHashedKey + key);
    dictionary.add_terms(key % 5);
    dictionary.add_lengths(spelling.size());
    dictionary.add_weights(spacing);
    *dictionary.mutable_spellings() += spelling;
  }
  return dictionary;
}

class DictionaryTest : public testing::Test {
 protected:
  DictionaryTest() {
    *all.mutable_keys() = dictionaries[1].keys();
    all.mutable_counts()->Resize(all.keys_size(), 4);
  }

  absl::StatusOr<std::vector<DictionaryEntry>> Merge() {
    return MergeDictionaries(dictionaries, all, /*terms=*/5, pool);
  }

  std::vector<internal::Dictionary> dictionaries = {Every(7), Every(1), {}, Every(10'000)};
  internal::ShardSummary all;
  ThreadPool pool{2};
};

TEST_F(DictionaryTest, EachKeyGetsItsSpellingAndTheWeightOfAllShards) {
  const std::vector entries = Merge().value();
  ASSERT_EQ(entries.size(), kKeys);
  for (uint64_t key = 0; key < kKeys; ++key) {
    ASSERT_EQ(entries[key].spelling, fmt::format("v{}", key));
    ASSERT_EQ(entries[key].term, key % 5);
    ASSERT_EQ(entries[key].weight, 1 + (key % 7 == 0 ? 7 : 0) + (key % 10'000 == 0 ? 10'000 : 0));
  }
}

TEST_F(DictionaryTest, TwoSpellingsOfAKeyAreACollision) {
  dictionaries[0].mutable_spellings()->back() = 'x';
  EXPECT_TRUE(absl::IsInvalidArgument(Merge().status()));
}

TEST_F(DictionaryTest, SpellingsThatRunPastTheirEndAreMalformed) {
  dictionaries[0].mutable_spellings()->pop_back();
  EXPECT_TRUE(absl::IsInternal(Merge().status()));
}

}  // namespace
}  // namespace talweg
