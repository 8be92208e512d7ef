#pragma once

#include <span>
#include <vector>

#include "common/base/chunks.h"
#include "common/link/spans.h"
#include "server/methods/frame.h"
#include "server/methods/method.h"

namespace talweg {

using SharedPoint = std::shared_ptr<const std::vector<double>>;

inline SharedPoint Share(std::vector<double> point) {
  return std::make_shared<const std::vector<double>>(std::move(point));
}

// The slopes of all scores, by shard.
using Slopes = std::shared_ptr<const std::vector<internal::ShardOutput>>;

// One message may have to hold all the slopes beside the point.
inline bool SlopesCanTravel(const DataSet& data, PointShape shape) {
  return data.totals.rows() * shape.outputs <= 100'000'000;
}

// A round on all shards, each with its part of `anchors`, which may be null.
absl::StatusOr<RoundResult> RunAnchored(const MethodContext& context, internal::Task task,
                                        const Slopes& anchors);

// How kinks are rounded off. See Sweep.smoothing.
struct Smoothing {
  double width = 0;
  Slopes anchors;  // May be null.

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(width, anchors);
  }
};

// F and its derivatives at a point, as weighted means over the rows that were visited.
struct Evaluation {
  Smoothing smoothing;
  Slopes slopes;  // If they were asked for.
  double loss = 0;
  double value = 0;  // With the penalties.
  double smoothed_value = 0;
  double slack = 0;
  double slope_size = 0;  // The root of the slopes' mean square.
  bool balanced = false;  // The slopes were scaled to sum to 0.
  // `vector` is the gradient in the frame, with the L2 term. The rest is as the shards sent it.
  internal::Sum sum;
  std::vector<internal::SketchRows> sketches;  // If they were asked for, until a metric takes them.

  std::span<const double> gradient() const { return View(sum.vector()); }
  // What the curvature of a score would be if the loss were a parabola through its minimum.
  double SecantCurvature(size_t outputs) const {
    return slope_size * slope_size * outputs / (2 * loss + 1e-300);
  }

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(smoothing, slopes, loss, value, smoothed_value, slack, slope_size, balanced, sum);
  }
};

// F, as seen through rounds of sweeps.
class Objective {
 public:
  explicit Objective(const MethodContext& context, Frame frame = {})
      : context_(context), frame_(std::move(frame)) {}

  const MethodContext& context() const { return context_; }
  const Frame& frame() const { return frame_; }

  // `request` lacks its point and its smoothing. Outside the range of doubles, `value` is infinite.
  absl::StatusOr<Evaluation> Evaluate(std::span<const double> point, const Smoothing& smoothing,
                                      internal::Sweep request) const;

  // The gradient at `point` without the L2 term.
  std::vector<double> LossGradient(std::span<const double> point, const Evaluation& at) const;

  // Turns a point in the frame into one for the data as it is.
  void Unshift(std::span<double> point) const;

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(frame_);
  }

 private:
  // Returns the sum of its elements, which tells whether all are finite.
  double FinishGradient(std::span<const double> point, internal::Sum& sum) const;

  MethodContext context_;
  Frame frame_;
};

}  // namespace talweg
