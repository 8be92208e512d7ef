#pragma once

#include <algorithm>
#include <cstdint>

#include "common/base/permutation.h"
#include "common/base/random.h"
#include "talweg/v1/job.pb.h"

namespace talweg {

// The rows of each step of a classical method. They follow from the seed and the step alone.
class RowSampler {
 public:
  RowSampler(const v1::Method& method, uint64_t rows, uint64_t seed)
      : rows_(rows),
        batch_(method.batch_all() ? rows : method.batch_rows()),
        all_(method.batch_all()),
        one_pass_(method.one_pass()),
        seed_(seed),
        order_(rows, Random(seed).Next()) {}

  // How many rows step t = 1, 2, ... has. Only a single pass runs out.
  uint64_t Count(uint64_t t) const {
    return one_pass_ ? std::min(t * batch_, rows_) - std::min((t - 1) * batch_, rows_) : batch_;
  }

  template <class Visit>
  void ForEach(uint64_t t, Visit visit) const {
    Random random(seed_, t);
    for (uint64_t i = 0, count = Count(t); i < count; ++i) {
      if (all_) {
        visit(i);
      } else {
        visit(one_pass_ ? order_[(t - 1) * batch_ + i] : random.Below(rows_));
      }
    }
  }

 private:
  uint64_t rows_;
  uint64_t batch_;
  bool all_;
  bool one_pass_;
  uint64_t seed_;
  Permutation order_;
};

}  // namespace talweg
