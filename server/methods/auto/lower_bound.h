#pragma once

#include <algorithm>
#include <array>

#include "server/methods/certificate.h"

namespace talweg {

// The best lower bound on min F so far. 0 is always one.
class LowerBound {
 public:
  double value() const { return value_; }

  void Raise(double bound) { value_ = std::max(value_, bound); }
  // F has no minimum under a level line, nor under the crossing of a falling and a rising one.
  void Raise(const Support& line);

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(value_, lines_[0], lines_[1]);
  }

 private:
  double value_ = 0;
  std::array<Support, 2> lines_;  // The latest that falls and that rises. Level until there is one.
};

}  // namespace talweg
