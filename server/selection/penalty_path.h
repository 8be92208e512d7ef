#pragma once

#include <optional>
#include <vector>

#include "server/selection/penalty_range.h"
#include "talweg/v1/job.pb.h"

namespace talweg {

// An empty l2 is the default for the rows at hand.
struct Penalty {
  std::optional<double> l2;
  std::optional<double> l1;

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(l2, l1);
  }
};

// The penalties to try, in order. For each value of one penalty it walks down the values of the
// other. Automatic values are round numbers; they go on until the held-out loss has stopped
// falling, at the weak end and at the strong one.
class PenaltyPath {
 public:
  // `range` is that of the automatic penalty, if there is one.
  PenaltyPath(const v1::Selection& selection, const v1::Problem& problem, PenaltyRange range = {});

  bool done() const { return walk_ == outer_.size(); }
  Penalty current() const;
  // Empty unless the current penalty is next below the last one. Else the step down to it as a
  // share of the step before, on a logarithmic scale, or 0 if there was none.
  std::optional<double> Reach() const;
  // Goes on to the next penalty, given how the current one did.
  void Advance(double loss, bool all_zero);

  // How many penalties there are. With automatic values, a guess.
  size_t ExpectedLength() const;

  // With the range.
  template <class Archive>
  void Serialize(Archive& archive) {
    archive(top_rung_, loose_rung_, walk_, place_, climbing_, top_is_best_, top_loss_, best_loss_,
            misses_);
  }

 private:
  using Values = std::vector<std::optional<double>>;

  double RoundValue(int rung) const;
  int RungAbove(double value) const;
  bool AdvanceAutomatically(double loss, bool all_zero);

  bool walks_l1_;
  bool automatic_;
  Values outer_;
  Values inner_;
  int top_rung_;
  int loose_rung_;

  size_t walk_ = 0;
  size_t place_ = 0;  // In `inner_`, or else in rungs from the top.
  bool climbing_ = false;
  bool top_is_best_ = false;
  double top_loss_ = 0;
  double best_loss_ = 0;
  int misses_ = 0;
};

}  // namespace talweg
