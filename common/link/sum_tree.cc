#include "common/link/sum_tree.h"

#include <algorithm>
#include <utility>

#include "common/base/chunks.h"
#include "common/base/status.h"

namespace talweg {
namespace {

using List = google::protobuf::RepeatedField<double>;

constexpr int kLeastForThreads = 1 << 16;

bool AddList(List* from, List* to, ThreadPool* pool) {
  if (to->empty()) to->Swap(from);
  if (from->empty()) return true;
  if (from->size() != to->size()) return false;
  const auto add = [source = from->data(), target = to->mutable_data()](size_t i) {
    target[i] += source[i];
  };
  ThreadPool alone(1);
  ForIndices(pool != nullptr && to->size() > kLeastForThreads ? *pool : alone, 0, to->size(), add);
  return true;
}

}  // namespace

absl::Status AddSum(internal::Sum from, internal::Sum& to, ThreadPool* pool) {
  to.set_weight(to.weight() + from.weight());
  to.set_loss(to.loss() + from.loss());
  to.set_smoothed_loss(to.smoothed_loss() + from.smoothed_loss());
  to.set_slack(to.slack() + from.slack());
  to.set_squared_slopes(to.squared_slopes() + from.squared_slopes());
  to.set_curvature(to.curvature() + from.curvature());
  to.set_motion(to.motion() + from.motion());
  to.set_drawn_terms(to.drawn_terms() + from.drawn_terms());
  if (AddList(from.mutable_balance(), to.mutable_balance(), pool) &&
      AddList(from.mutable_vector(), to.mutable_vector(), pool) &&
      AddList(from.mutable_diagonal(), to.mutable_diagonal(), pool) &&
      AddList(from.mutable_blocks(), to.mutable_blocks(), pool)) {
    return absl::OkStatus();
  }
  return absl::InternalError("shards answered with vectors of different lengths");
}

absl::Status SumTree::Add(uint32_t level, uint32_t index, internal::Sum sum) {
  for (; (uint64_t{1} << level) < shards_; ++level, index /= 2) {
    const uint32_t sibling = index ^ 1;
    if ((uint64_t{sibling} << level) >= shards_) continue;
    std::unique_lock lock(mutex_);
    const auto found = std::ranges::find_if(
        nodes_, [&](const Node& node) { return node.level == level && node.index == sibling; });
    if (found == nodes_.end()) {
      nodes_.push_back({level, index, std::move(sum)});
      return absl::OkStatus();
    }
    internal::Sum other = std::move(found->sum);
    nodes_.erase(found);
    lock.unlock();
    RETURN_IF_ERROR(AddSum(std::move(other), sum, pool_));
  }
  const std::scoped_lock lock(mutex_);
  nodes_.push_back({level, index, std::move(sum)});
  return absl::OkStatus();
}

void SumTree::TakePartials(internal::Report& report) {
  for (Node& node : std::exchange(nodes_, {})) {
    internal::Partial& partial = *report.add_partials();
    partial.set_level(node.level);
    partial.set_index(node.index);
    *partial.mutable_sum() = std::move(node.sum);
  }
}

absl::StatusOr<internal::Sum> SumTree::TakeTotal() {
  while (nodes_.size() > 1) {
    // The lowest node's sibling will never come, so it stands for its parent.
    const auto lowest = std::ranges::min_element(nodes_, {}, &Node::level);
    Node node = std::move(*lowest);
    nodes_.erase(lowest);
    RETURN_IF_ERROR(Add(node.level + 1, node.index / 2, std::move(node.sum)));
  }
  if (nodes_.empty()) return internal::Sum();
  return std::move(nodes_[0].sum);
}

}  // namespace talweg
