#include "server/selection/penalty_path.h"

#include <algorithm>
#include <cmath>

#include "common/job/spec.h"

namespace talweg {
namespace {

std::vector<std::optional<double>> Descending(const v1::Selection::Candidates& candidates,
                                              bool has_single, double single) {
  if (candidates.values().empty()) return {has_single ? std::optional(single) : std::nullopt};
  std::vector<double> values(candidates.values().begin(), candidates.values().end());
  std::ranges::sort(values, std::greater());
  return {values.begin(), std::ranges::unique(values).begin()};
}

}  // namespace

PenaltyPath::PenaltyPath(const v1::Selection& selection, const v1::Problem& problem,
                         PenaltyRange range)
    : walks_l1_(selection.has_l1() && !selection.l2().automatic()),
      automatic_(selection.l2().automatic() || selection.l1().automatic()),
      outer_(Descending(selection.l1(), problem.has_l1(), problem.l1())),
      inner_(Descending(selection.l2(), problem.has_l2(), problem.l2())),
      top_rung_(RungAbove(range.top)),
      loose_rung_(RungAbove(range.loose)) {
  if (walks_l1_) outer_.swap(inner_);
}

// Rung 0 is 1. A weight answers more sharply to L1, so its rungs are closer.
double PenaltyPath::RoundValue(int rung) const {
  const std::vector digits = walks_l1_ ? std::vector{1.0, 2.0, 5.0} : std::vector{1.0, 3.0};
  const double decade = std::floor(rung / static_cast<double>(digits.size()));
  const double digit = digits[static_cast<size_t>(rung - decade * digits.size())];
  return decade < 0 ? digit / std::pow(10, -decade) : digit * std::pow(10, decade);
}

int PenaltyPath::RungAbove(double value) const {
  int rung = 0;
  while (RoundValue(rung) < value) ++rung;
  while (RoundValue(rung - 1) >= value) --rung;
  return rung;
}

Penalty PenaltyPath::current() const {
  const int rungs = static_cast<int>(place_);
  const std::optional inner =
      automatic_ ? RoundValue(top_rung_ + (climbing_ ? rungs : -rungs)) : inner_[place_];
  return walks_l1_ ? Penalty{outer_[walk_], inner} : Penalty{inner, outer_[walk_]};
}

std::optional<double> PenaltyPath::Reach() const {
  if (climbing_ || place_ == 0) return std::nullopt;
  if (place_ == 1) return 0;
  if (automatic_) return 1;
  const auto log = [&](size_t back) { return std::log(inner_[place_ - back].value_or(0)); };
  return (log(1) - log(0)) / (log(2) - log(1));
}

void PenaltyPath::Advance(double loss, bool all_zero) {
  if (automatic_ ? AdvanceAutomatically(loss, all_zero) : ++place_ < inner_.size()) return;
  ++walk_;
  place_ = 0;
  climbing_ = false;
}

// False at the end of the walk.
bool PenaltyPath::AdvanceAutomatically(double loss, bool all_zero) {
  if (place_ == 0) {
    top_loss_ = best_loss_ = loss;
    top_is_best_ = !all_zero;
    misses_ = 0;
  } else {
    // The second term ends the walk on data that can be fitted without any loss.
    const bool better = loss < (1 - 1e-4) * best_loss_ - 1e-6 * top_loss_;
    if (climbing_ && !better) return false;
    misses_ = better ? 0 : misses_ + 1;
    top_is_best_ &= !(loss < best_loss_);
    best_loss_ = std::min(best_loss_, loss);
  }
  const bool settled =
      !climbing_ && misses_ >= 2 && top_rung_ - static_cast<int>(place_) <= loose_rung_;
  if (!settled && ++place_ < kMaxCandidates) return true;
  if (climbing_ || !top_is_best_) return false;
  climbing_ = true;
  place_ = 1;
  return true;
}

size_t PenaltyPath::ExpectedLength() const {
  return outer_.size() * (automatic_ ? std::max(top_rung_ - loose_rung_, 0) + 5 : inner_.size());
}

}  // namespace talweg
