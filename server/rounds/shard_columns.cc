#include "server/rounds/shard_columns.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "common/link/long_lists.h"
#include "common/math/loss.h"

namespace talweg {

ShardColumns::ShardColumns(const internal::Bind& bind, uint32_t shards)
    : features_(bind.keys_size()) {
  if ((features_ + 1) * OutputsFor(bind.classes_size()) >= kLongList) gaps_.resize(shards);
}

bool ShardColumns::Lacks(std::span<const uint32_t> shards) const {
  return !gaps_.empty() && !std::ranges::all_of(shards, [&](uint32_t s) { return !!gaps_[s]; });
}

bool ShardColumns::Note(std::span<const uint32_t> shards, internal::Report& report) {
  if (std::cmp_not_equal(report.columns_size(), shards.size())) return false;
  Bitmap trial(features_);
  for (int i = 0; i < report.columns_size(); ++i) {
    if (!trial.AddGaps(report.columns(i))) return false;
    if (!gaps_[shards[i]]) gaps_[shards[i]] = std::move(*report.mutable_columns(i));
  }
  return true;
}

std::shared_ptr<const Bitmap> ShardColumns::For(WorkerId worker, std::span<const uint32_t> asked,
                                                std::span<const WorkerId> owners) {
  if (gaps_.empty()) return nullptr;
  Union& known = unions_[worker];
  if (std::ranges::includes(known.shards, asked)) return known.columns;
  std::vector<uint32_t> shards;
  for (uint32_t shard = 0; shard < owners.size(); ++shard) {
    if (owners[shard] != worker && !std::ranges::binary_search(asked, shard)) continue;
    if (!gaps_[shard]) return nullptr;
    shards.push_back(shard);
  }
  const auto columns = std::make_shared<Bitmap>(features_);
  // Note has checked them.
  for (const uint32_t shard : shards) std::ignore = columns->AddGaps(gaps_[shard].value_or(""));
  known = {std::move(shards), columns};
  return columns;
}

}  // namespace talweg
