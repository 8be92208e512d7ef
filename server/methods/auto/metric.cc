#include "server/methods/auto/metric.h"

#include "common/link/curvature_shape.h"
#include "server/methods/chunks.h"

namespace talweg {
namespace {

// The parts of the Hessian's diagonal, for a number of a point.
class DiagonalParts {
 public:
  DiagonalParts(const Objective& objective, const Evaluation& at, double damping)
      : frame_(objective.frame()),
        outputs_(objective.context().binding.shape.outputs),
        measured_(View(at.sum.diagonal())),
        share_(1 / at.sum.weight()),
        mean_(at.sum.curvature() * share_ / outputs_),
        l2_(objective.context().binding.regularizer.l2()) {
    // What the curvature would be if the loss were a parabola through its minimum.
    const double secant = at.slope_size * at.slope_size * outputs_ / (2 * at.loss + 1e-300);
    damping_ = std::max(damping, 1e-13) * std::max({mean_, secant, 1e-100});
    for (const double spread : frame_.spreads) {
      if (spread > 0) least_spread_ = std::min(least_spread_, spread);
    }
  }

  bool IsConstant(size_t i) const { return Spread(i) == 0; }
  // The loss's part if it was measured on all rows, which it is not for a shifted column.
  double Exact(size_t i) const {
    return measured_.empty() || i < outputs_ || frame_.shift(i / outputs_ - 1) != 0
               ? 0
               : share_ * measured_[i];
  }
  double Loss(size_t i) const {
    return measured_.empty() ? mean_ * Spread(i) : share_ * measured_[i];
  }
  double Added(size_t i) const {
    return (i < outputs_ ? 0 : l2_) + damping_ * std::max(Spread(i), least_spread_);
  }

 private:
  double Spread(size_t i) const {
    return i < outputs_ ? 1 : frame_.spreads[outputs_ == 1 ? i - 1 : i / outputs_ - 1];
  }

  const Frame& frame_;
  size_t outputs_;
  std::span<const double> measured_;
  double share_;
  double mean_;
  double l2_;
  double damping_;
  double least_spread_ = 1;
};

// Makes a whole matrix of the upper triangle that the shards have summed.
std::vector<double> CompleteMatrix(std::span<const double> sums, double share,
                                   const DiagonalParts& parts, size_t order, size_t first,
                                   size_t step) {
  const size_t stride = PaddedOrder(order);
  std::vector<double> kept(order);
  for (size_t a = 0; a < order; ++a) kept[a] = parts.IsConstant(first + a * step) ? 0 : 1;
  std::vector<double> matrix(MatrixSize(order));
  for (size_t band = 0; band < order; band += 8) {
    for (size_t b = band; b < order; ++b) {
      for (size_t a = band; a < std::min(band + 8, b + 1); ++a) {
        matrix[a * stride + b] = matrix[b * stride + a] =
            share * kept[a] * kept[b] * sums[a * stride + b];
      }
    }
  }
  for (size_t a = 0; a < order; ++a) {
    double& cell = matrix[a * stride + a];
    const double exact = parts.Exact(first + a * step);
    if (cell < exact / 2) cell = exact;
    cell = cell * (1 + 1e-13) + parts.Added(first + a * step);
  }
  return matrix;
}

}  // namespace

absl::StatusOr<Metric> Metric::Build(const Objective& objective, const internal::Curvature& request,
                                     const Evaluation& at, double damping) {
  const Binding& binding = objective.context().binding;
  const PointShape shape = binding.shape;
  const std::span sums = View(at.sum.blocks());
  if (sums.size() != BlocksSize(request, shape.outputs) ||
      View(at.sum.diagonal()).size() != (request.diagonal() ? shape.size() : 0)) {
    return absl::InternalError("a worker sent a malformed Hessian");
  }
  const DiagonalParts parts(objective, at, damping);
  const size_t count = BlockCount(request, shape.outputs);
  const size_t order = BlockOrder(request, shape.outputs);
  Metric metric(objective.context());
  for (size_t b = 0; b < count; ++b) {
    std::vector<Interval> ranges(order);
    for (size_t a = 0, i = b; a < order; ++a, i += count) {
      if (i >= shape.outputs) ranges[a] = binding.regularizer.range(i - shape.outputs);
      if (i < shape.outputs && !shape.intercept) ranges[a] = {0, 0};
    }
    metric.blocks_.emplace_back(CompleteMatrix(sums.subspan(b * MatrixSize(order)),
                                               1 / at.sum.weight(), parts, order, b, count),
                                std::move(ranges), shape.outputs / count);
  }
  metric.diagonal_.resize(shape.size());
  ForIndices(*metric.pool_, metric.blocks_end(), shape.size(),
             [&](size_t i) { metric.diagonal_[i] = parts.Loss(i) + parts.Added(i); });
  return metric;
}

std::vector<double> Metric::Gather(size_t b, std::span<const double> point) const {
  std::vector<double> part(blocks_[b].order());
  for (size_t a = 0; a < part.size(); ++a) part[a] = point[b + a * blocks_.size()];
  return part;
}

void Metric::Scatter(size_t b, std::span<const double> part, std::span<double> point) const {
  for (size_t a = 0; a < part.size(); ++a) point[b + a * blocks_.size()] = part[a];
}

double Metric::MinimiseBlock(size_t b, std::span<const double> w, std::span<const double> g,
                             double scale, const Prices& prices, std::span<double> x) {
  std::vector slopes = Gather(b, g);
  for (double& slope : slopes) slope *= scale;
  std::vector part = Gather(b, x);
  blocks_[b].Minimise(Gather(b, w), slopes, prices, part);
  Scatter(b, part, x);
  if (!binding_->regularizer.has_budget()) return 0;
  for (size_t a = 0; a < part.size(); ++a) {
    const bool intercept = b + a * blocks_.size() < binding_->shape.outputs;
    part[a] = intercept ? 0 : binding_->regularizer.Normal(part[a]);
  }
  std::vector solved = part;
  blocks_[b].Solve(solved);
  return std::inner_product(part.begin(), part.end(), solved.begin(), 0.0);
}

double Metric::Minimise(std::span<const double> w, std::span<const double> g, double scale,
                        double multiplier_guess, std::span<double> x) {
  const Regularizer& regularizer = binding_->regularizer;
  const size_t outputs = binding_->shape.outputs;
  std::copy_n(w.begin(), blocks_end(), x.begin());
  // The whole model is multiplied by `scale`, so that H and its factors stay as they are.
  const auto minimise = [&](const Prices& unscaled) {
    const Prices prices{scale * unscaled.l1, scale * unscaled.ridge, scale * unscaled.tilt};
    ridge_ = prices.ridge;
    std::vector<double> rates(blocks_.size());
    pool_->ParallelFor(rates.size(),
                       [&](size_t b) { rates[b] = MinimiseBlock(b, w, g, scale, prices, x); });
    const double rate = SumTerms(*pool_, blocks_end(), x.size(), [&](size_t i) {
      x[i] = prices.Minimiser(diagonal_[i], diagonal_[i] * w[i] - scale * g[i],
                              regularizer.range(i - outputs));
      if (!regularizer.has_budget() || x[i] == 0) return 0.0;
      return std::pow(regularizer.Normal(x[i]), 2) / (diagonal_[i] + ridge_);
    });
    return scale * std::accumulate(rates.begin(), rates.end(), rate);
  };
  return regularizer.MeetBudget(minimise, x.subspan(outputs), multiplier_guess);
}

void Metric::Solve(std::span<double> q) {
  pool_->ParallelFor(blocks_.size(), [&](size_t b) {
    std::vector part = Gather(b, q);
    blocks_[b].Solve(part);
    Scatter(b, part, q);
  });
  ForIndices(
      *pool_, blocks_end(), q.size(),
      [q, diagonal = diagonal_.data(), ridge = ridge_](size_t i) { q[i] /= diagonal[i] + ridge; });

  // Softmax is blind to a shift of all classes, which a block for each class cannot know. Under
  // an L2 penalty alone the optimum has no such shift, so steps can do without it.
  if (!binding_->loss->couples_outputs() || !binding_->regularizer.is_smooth()) return;
  const size_t outputs = binding_->shape.outputs;
  ForIndices(*pool_, 0, q.size() / outputs, [&](size_t j) {
    const std::span row = q.subspan(j * outputs, outputs);
    const double mean = std::accumulate(row.begin(), row.end(), 0.0) / outputs;
    for (double& value : row) value -= mean;
  });
}

}  // namespace talweg
