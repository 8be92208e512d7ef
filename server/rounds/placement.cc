#include "server/rounds/placement.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <map>
#include <span>
#include <tuple>
#include <utility>

#include "absl/functional/function_ref.h"

namespace talweg {
namespace {

struct Share {
  const Applicant* worker;
  size_t held = 0;
  size_t cached = 0;
  size_t quota = 0;
  size_t given = 0;

  // The lower, the sooner a round would end if the worker had one more than `count` shards. Ties go
  // to who holds it, then to who has it cached, then to the idle.
  auto Rank(size_t count) const {
    const double fill = worker->room > 0 ? (count + 1) / worker->room : 0;
    return std::tuple(worker->slow, std::max(fill, 1.0), count / worker->threads,
                      static_cast<double>(count) / worker->threads, count >= held, count >= cached,
                      worker->all_shards);
  }
};

std::vector<Share> Shares(std::span<const WorkerId> before, std::span<const Applicant> applicants) {
  std::vector<Share> shares;
  for (const Applicant& worker : applicants) {
    if (std::ranges::count(worker.readable, true) == 0) continue;
    shares.push_back({.worker = &worker,
                      .held = static_cast<size_t>(std::ranges::count(before, worker.id)),
                      .cached = static_cast<size_t>(std::ranges::count(worker.cached, true))});
  }
  for (size_t i = 0; i < before.size() && !shares.empty(); ++i) {
    ++std::ranges::min_element(shares, {}, [](const Share& s) { return s.Rank(s.quota); })->quota;
  }
  // Who has little cached has little choice, and so chooses first.
  std::ranges::sort(shares, {}, [](const Share& s) { return std::pair(s.cached, s.worker->id); });
  return shares;
}

// Up to `count` free ones of `shards`, which ascend. A worker sends one sum for each whole subtree
// of the SumTree that it holds, so the largest come first.
std::vector<uint32_t> PickSubtrees(std::span<const uint32_t> shards, size_t count,
                                   absl::FunctionRef<bool(uint32_t)> is_free) {
  std::vector<uint32_t> free;
  std::ranges::copy_if(shards, std::back_inserter(free), is_free);
  std::vector<uint32_t> picked;
  for (size_t size = std::bit_floor(count); size > 0; size /= 2) {
    for (auto first = free.begin();
         picked.size() + size <= count && std::cmp_less_equal(size, free.end() - first);) {
      if (*first % size != 0 || first[size - 1] != *first + size - 1) {
        ++first;
        continue;
      }
      picked.insert(picked.end(), first, first + size);
      first = free.erase(first, first + size);
    }
  }
  return picked;
}

}  // namespace

std::vector<WorkerId> PlaceShards(std::span<const WorkerId> before,
                                  std::span<const Applicant> applicants) {
  std::vector<Share> shares = Shares(before, applicants);
  std::map<size_t, std::vector<uint32_t>> by_readers;  // Shards with few readers are placed first.
  for (uint32_t shard = 0; shard < before.size(); ++shard) {
    const auto reads = [&](const Share& share) { return share.worker->readable[shard]; };
    if (const size_t readers = std::ranges::count_if(shares, reads))
      by_readers[readers].push_back(shard);
  }

  std::vector<WorkerId> after(before.size(), kNobody);
  const auto give = [&](uint32_t shard, Share& share) {
    after[shard] = share.worker->id;
    ++share.given;
  };
  for (const auto& group : by_readers) {
    const std::vector<uint32_t>& shards = group.second;
    const auto fill_quotas = [&](auto suits) {
      for (Share& share : shares) {
        if (share.given >= share.quota) continue;
        const auto is_free = [&](uint32_t shard) {
          return after[shard] == kNobody && share.worker->readable[shard] &&
                 suits(*share.worker, shard);
        };
        for (const uint32_t shard : PickSubtrees(shards, share.quota - share.given, is_free)) {
          give(shard, share);
        }
      }
    };
    fill_quotas([&](const Applicant& worker, uint32_t s) { return before[s] == worker.id; });
    fill_quotas([](const Applicant& worker, uint32_t s) { return worker.cached[s]; });
    fill_quotas([](const Applicant&, uint32_t) { return true; });
    for (const uint32_t shard : shards) {
      if (after[shard] != kNobody) continue;
      give(shard, *std::ranges::min_element(shares, {}, [&](const Share& share) {
             return std::pair(!share.worker->readable[shard], share.Rank(share.given));
           }));
    }
  }
  return after;
}

}  // namespace talweg
