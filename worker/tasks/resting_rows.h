#pragma once

#include <span>
#include <vector>

#include "common/math/loss.h"
#include "talweg/internal/task.pb.h"

namespace talweg {

// Chooses the rows that sit out rounds of dual ascent. A slope stays as it is while the score is on
// a flat part of the loss, so a row rests for as long as scores would take to drift off that part.
class RestingRows {
 public:
  // Keeps `rests` up to date. If it is empty, no row rests in this round or the next.
  RestingRows(const Loss& loss, size_t rows, internal::Rests& rests);

  // Whether a row sits out this round. Ask once for each.
  bool SitsOut(size_t row);
  // The one that it last met.
  double score(size_t row) const { return scores_[row]; }

  // What some rows have met, and their slopes before and after their steps.
  struct Visits {
    std::span<const size_t> rows;
    std::span<const double> labels, scores, before, after;
  };
  void Note(const Visits& visits);

 private:
  const Loss& loss_;
  bool knows_scores_;
  std::span<float> scores_;
  std::span<char> rounds_;
  double squared_drifts_ = 0;  // Of the visits so far.
  double visits_ = 0;
};

}  // namespace talweg
