#pragma once

#include <memory>
#include <mutex>

#include "server/methods/auto/lower_bound.h"
#include "server/methods/objective.h"

namespace talweg {

// The best point so far, the best lower bound so far, and whether they are close enough.
class Standing {
 public:
  Standing(const MethodContext& context, double tolerance);

  // Whether steps cost so little that a job is solved to rounding.
  static bool Polishes(const DataSet& data) { return data.totals.entries() < 10'000; }

  // F at a point near the start, which sets the floor for objectives near 0.
  void SetScale(double first_value) { scale_ = first_value / 4; }
  // A point to show until there is a best one.
  void Show(const Objective& objective, SharedPoint point);

  // Takes note of a point evaluated on all rows. It spends rounds on a proof when that is likely
  // to pass, when the last one is old, or if it `must`.
  absl::Status Consider(const Objective& objective, const SharedPoint& point, const Evaluation& at,
                        bool must_prove = false);

  bool has_value() const { return std::isfinite(value_); }
  double value() const { return value_; }
  double lower_bound() const { return lower_bound_.value(); }
  double gap() const { return std::max(value_ - lower_bound_.value(), 0.0); }
  // The latest estimate of the gap, proven or not.
  double estimate() const { return estimate_; }

  // The gap that the job has to reach, and the one that it aims for: less, if steps cost nothing.
  double Required(double value) const;
  double Aim(double value) const;
  bool polishes() const { return polishes_; }
  bool IsCertified() const { return has_value() && gap() <= Required(value_); }

  // For the data as it is. Thread-safe.
  std::vector<double> Point() const;

  template <class Archive>
  void Serialize(Archive& archive, const Objective& objective) {
    archive(scale_, value_, lower_bound_, estimate_, optimism_, considered_, next_proof_, point_);
    if constexpr (Archive::is_loading::value) objective_ = &objective;
  }

 private:
  const Binding& binding_;
  double tolerance_;
  bool polishes_;
  double scale_ = 0;
  double value_ = INFINITY;
  LowerBound lower_bound_;
  double estimate_ = INFINITY;
  double optimism_ = 1;  // How far the last proof came out above its estimate.
  uint64_t considered_ = 0;
  uint64_t next_proof_ = 16;

  mutable std::mutex mutex_;
  SharedPoint point_;
  const Objective* objective_ = nullptr;
};

}  // namespace talweg
