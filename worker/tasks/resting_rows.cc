#include "worker/tasks/resting_rows.h"

#include <cmath>
#include <utility>

#include "common/base/vectorised.h"
#include "common/link/spans.h"

namespace talweg {

RestingRows::RestingRows(const Loss& loss, size_t rows, internal::Rests& rests)
    : loss_(loss), knows_scores_(!rests.scores().empty()) {
  rests.mutable_scores()->Resize(static_cast<int>(rows), 0);
  rests.mutable_rounds()->resize(rows);
  scores_ = Edit(rests.mutable_scores());
  rounds_ = *rests.mutable_rounds();
}

bool RestingRows::SitsOut(size_t row) {
  if (rounds_[row] == 0) return false;
  --rounds_[row];
  return true;
}

void RestingRows::Note(const Visits& visits) {
  constexpr double kDriftsARound = 2;  // Of their root mean square.
  constexpr int kLongestRest = 8;
  const size_t count = visits.rows.size();
  for (size_t i = 0; i < count; ++i) {
    const double last =
        std::exchange(scores_[visits.rows[i]], static_cast<float>(visits.scores[i]));
    squared_drifts_ += std::pow(visits.scores[i] - last, 2);
  }
  visits_ += count;
  if (!knows_scores_) return;

  const double drift = kDriftsARound * std::sqrt(squared_drifts_ / visits_);
  std::vector<double> scores(count);
  const auto slopes_at = [&](double shift) {
    for (size_t i = 0; i < count; ++i) scores[i] = visits.scores[i] + shift;
    std::vector<double> slopes(count);
    loss_.Slopes(visits.labels, scores, slopes);
    return slopes;
  };
  std::vector<int> rests(count);
  for (int rounds = 1; rounds <= kLongestRest; rounds *= 2) {
    const std::vector below = slopes_at(-rounds * drift);
    const std::vector above = slopes_at(rounds * drift);
    Vectorised([&, before = visits.before, after = visits.after, out = rests.data()] {
      for (size_t i = 0; i < count; ++i) {
        const double moves = std::abs(before[i] - after[i]) + std::abs(below[i] - after[i]) +
                             std::abs(above[i] - after[i]);
        out[i] = moves == 0 ? rounds : out[i];
      }
    });
  }
  for (size_t i = 0; i < count; ++i) rounds_[visits.rows[i]] = static_cast<char>(rests[i]);
}

}  // namespace talweg
