#pragma once

#include "server/methods/objective.h"

namespace talweg {

// Turns a loss with kinks into a sequence of smooth ones, whose minimisers tend to its own.
//
// It is the method of multipliers: each stage's smoothing is anchored at the slopes that the last
// one ended with, so the width can stay large and the stages easy. Anchors are a number for each
// row, though. With far more rows than features it is enough, and cheaper, to narrow the width.
class Kinks {
 public:
  explicit Kinks(const MethodContext& context);

  // Whether the first stage has anchors already, where it can.
  static bool AnchorsAtOnce(uint64_t rows, PointShape shape) {
    return rows <= 100 * shape.features + 20'000;
  }

  // Widens the first stage if there are more features than rows, and their L2 penalty is weak.
  void SuitWideData(const MethodContext& context, const Frame& frame);

  const Smoothing& smoothing() const { return smoothing_; }
  // Whether evaluations have to return their slopes.
  bool is_anchored() const { return anchored_; }

  // False without kinks, or if the slopes are too many for a message.
  bool may_anchor() const { return may_anchor_; }

  // True while the smoothing takes too much of `aim`, the gap to be reached.
  static bool NeedsMoreStages(const Evaluation& at, double aim) { return at.slack > 0.3 * aim; }
  // True if the rest of this stage, about `decrease`, is small beside what the next one changes.
  bool IsStageDone(const Evaluation& at, double decrease, double aim) const;
  // Starts from slopes that other steps have found.
  void Adopt(Slopes slopes) { smoothing_.anchors = anchored_ ? std::move(slopes) : nullptr; }
  // Goes on to the next stage. This one has taken `steps`.
  void Advance(const Evaluation& at, int steps, double aim);

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(smoothing_, anchored_, stages_, last_slack_);
  }

 private:
  Smoothing smoothing_;
  double first_width_ = 0;
  bool may_anchor_ = false;
  bool anchored_ = false;
  int stages_ = 0;
  double last_slack_ = 0;
};

}  // namespace talweg
