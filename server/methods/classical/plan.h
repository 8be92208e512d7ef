#pragma once

#include <optional>

#include "server/methods/method.h"

namespace talweg {

// How a classical method will run.
struct Plan {
  // With the batch, the schedule and the output filled in. The step size is too, unless it is left
  // to a trial.
  v1::Method options;
  uint64_t steps = 0;

  // The theorem's constants where it applies: no point of X is further than `distance` from the
  // first iterate, and no gradient on X is longer than `gradient_norm`.
  struct Theorem {
    double distance;
    double gradient_norm;
    double l2;
  };
  std::optional<Theorem> theorem;

  bool is_local() const { return options.local_steps() > 1; }
  // On the expected error of the average of this many iterates.
  std::optional<double> Bound(uint64_t steps_taken) const;
};

absl::StatusOr<Plan> MakePlan(const v1::Method& options, const MethodContext& context);

// Fills in the default batch.
void SettleBatch(v1::Method& options);

// The expected entries of a settled batch, if a round carries only their weights. Nothing if it
// carries the whole point.
std::optional<double> SparseEntries(const v1::Method& options, const DataSet& data,
                                    PointShape shape);

// The rows that one step visits, over all shards.
double RowsPerStep(const v1::Method& options, const DataSet& data);

// About how many local steps one core takes in that time, from counted work. At least 2.
double LocalStepsWithin(double seconds, const v1::Method& options, const MethodContext& context);

}  // namespace talweg
