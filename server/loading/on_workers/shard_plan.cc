#include "server/loading/on_workers/shard_plan.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <queue>
#include <utility>

#include "common/job/spec.h"
#include "server/loading/shard_sizes.h"

namespace talweg {
namespace {

using Group = ShardPlan::Group;

// Each shard beyond a file's first goes to the file whose shards are largest.
std::vector<Group> SplitFiles(const internal::DataLayout& layout, uint32_t shards) {
  std::vector<Group> groups;
  std::priority_queue<std::pair<double, int>> largest;
  for (int file = 0; file < layout.files_size(); ++file) {
    groups.push_back({.first_file = file, .files = 1, .bytes = layout.files(file).size()});
    largest.emplace(groups.back().bytes, file);
  }
  for (uint32_t given = groups.size(); given < shards; ++given) {
    Group& group = groups[largest.top().second];
    largest.pop();
    largest.emplace(static_cast<double>(group.bytes) / ++group.shards, group.first_file);
  }
  return groups;
}

// Each shard takes files while that brings it nearer to its share of what is left.
std::vector<Group> JoinFiles(const internal::DataLayout& layout, uint32_t shards) {
  std::vector<Group> groups;
  uint64_t bytes_left = TotalBytes(layout);
  int next = 0;
  for (int left = static_cast<int>(shards); left > 0; --left) {
    Group group{.first_file = next};
    do {
      group.bytes += layout.files(next++).size();
      ++group.files;
    } while (next <= layout.files_size() - left &&
             group.bytes + layout.files(next).size() / 2 <= bytes_left / left);
    bytes_left -= group.bytes;
    groups.push_back(group);
  }
  return groups;
}

}  // namespace

uint32_t ShardPlan::DefaultShards(const internal::DataLayout& layout) {
  const uint64_t bytes = TotalBytes(layout);
  const double shard_bytes = std::max<double>(bytes, 1) / talweg::DefaultShards(bytes);
  double shards = 0;
  for (const internal::FileLayout& file : layout.files()) {
    shards += std::max(1.0, std::round(file.size() / shard_bytes));
  }
  return static_cast<uint32_t>(std::min<double>(shards, kMaxShards));
}

ShardPlan::ShardPlan(const internal::DataLayout& layout, uint32_t shards)
    : shards_(shards),
      groups_(std::cmp_less(shards, layout.files_size()) ? JoinFiles(layout, shards)
                                                         : SplitFiles(layout, shards)) {
  for (uint32_t next = 0; Group& group : groups_) {
    group.first_shard = std::exchange(next, next + group.shards);
  }
}

const Group& ShardPlan::GroupOfShard(uint32_t shard) const {
  return *std::prev(std::ranges::upper_bound(groups_, shard, {}, &Group::first_shard));
}

uint64_t ShardPlan::PieceBytesOfFile(int file) const {
  const Group& group = *std::prev(std::ranges::upper_bound(groups_, file, {}, &Group::first_file));
  const uint64_t bytes = PieceBytes(group.bytes, group.shards);
  if (groups_.size() == 1) return bytes;
  // All shards are padded to the length of the longest, so that one must not have too many pieces.
  constexpr uint64_t kMostPieces = 1 << 22;
  return std::max(bytes, group.bytes / group.shards / (kMostPieces / shards_));
}

std::vector<internal::Piece> ShardPlan::Deal(
    std::span<const std::vector<internal::Piece>> by_file) const {
  std::vector<internal::Piece> dealt;
  for (const Group& group : groups_) {
    size_t count = 0;
    for (const std::vector<internal::Piece>& pieces :
         by_file.subspan(group.first_file, group.files)) {
      for (const internal::Piece& piece : pieces) {
        const size_t place =
            (count / group.shards * shards_) + group.first_shard + (count % group.shards);
        if (place >= dealt.size()) dealt.resize(place + 1);
        dealt[place] = piece;
        ++count;
      }
    }
  }
  // A reader opens even an empty piece's file, so it must be one that the shard's worker has.
  for (size_t place = 0; place < dealt.size(); ++place) {
    if (dealt[place].end() == 0) dealt[place].set_file(GroupOfShard(place % shards_).first_file);
  }
  return dealt;
}

}  // namespace talweg
