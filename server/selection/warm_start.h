#pragma once

#include <vector>

namespace talweg {

// Guesses the minimiser under the next penalty of a path from those under the last two.
class WarmStart {
 public:
  void Add(std::vector<double> point);
  // `reach` is the next step along the path as a share of the last one, or 0 if there was none.
  std::vector<double> Guess(double reach) const;

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(last_, before_);
  }

 private:
  std::vector<double> last_;
  std::vector<double> before_;
};

}  // namespace talweg
