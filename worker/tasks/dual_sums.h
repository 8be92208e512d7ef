#pragma once

#include <span>
#include <vector>

#include "common/math/loss.h"
#include "talweg/internal/task.pb.h"
#include "worker/shards/kernels.h"

// What sweeps and ascents both sum of the rows' slopes.
namespace talweg {

// Multiplies each row's numbers by its weight, if there are weights.
void Weigh(std::span<const double> weights, std::span<double> list);

// Sets each row's slack to l(z) + l*(a) - a.z, where `values` has l(z).
void FindSlacks(const Loss& loss, std::span<const double> labels, std::span<const double> scores,
                std::span<const double> slopes, std::span<const double> values,
                std::span<double> slacks);

// Fills Sum.balance from slopes that have been weighed.
class Balance {
 public:
  Balance(const Loss& loss, internal::Sum& sum);

  // Both return the sum of these slopes for each output. The second is for one output.
  std::span<const double> Add(std::span<const double> labels, std::span<const double> slopes);
  std::span<const double> Add(const ListTotals& slopes);

 private:
  bool by_class_;
  std::span<double> groups_;
  std::vector<double> sums_;
};

}  // namespace talweg
