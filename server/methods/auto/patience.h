#pragma once

#include <cmath>

namespace talweg {

// Counts the tries since a measure of the remaining error last fell clearly.
class Patience {
 public:
  int Note(double error) {
    idle_ = error < 0.7 * least_ ? 0 : idle_ + 1;
    if (idle_ == 0) least_ = error;
    return idle_;
  }

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(least_, idle_);
  }

 private:
  double least_ = INFINITY;
  int idle_ = 0;
};

}  // namespace talweg
