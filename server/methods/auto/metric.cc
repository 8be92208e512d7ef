#include "server/methods/auto/metric.h"

#include "common/base/chunks.h"
#include "common/link/curvature_shape.h"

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
        penalties_(objective.context().binding.regularizer.penalties()) {
    damping_ = std::max(damping, 1e-13) * std::max({mean_, at.SecantCurvature(outputs_), 1e-100});
    if (std::ranges::find(frame_.spreads, 0.0) == frame_.spreads.end()) return;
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
    return (i < outputs_ ? 0 : penalties_.l2(i - outputs_)) +
           damping_ * (IsConstant(i) ? least_spread_ : Spread(i));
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
  Penalties penalties_;
  double damping_;
  double least_spread_ = 1;
};

// Makes a whole matrix of the upper triangle that the shards have summed.
std::vector<double> CompleteMatrix(std::span<const double> sums, size_t sums_stride, double share,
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
            share * kept[a] * kept[b] * sums[a * sums_stride + b];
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

double Dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// The clamp keeps it within float32, which will do for a preconditioner.
float Inverse(double curvature) {
  return static_cast<float>(std::clamp(1 / curvature, 1e-36, 1e36));
}

}  // namespace

Metric::Metric(const Objective& objective)
    : binding_(&objective.context().binding),
      pool_(&objective.context().pool),
      loadings_(objective.frame().means) {}

template <class Term>
std::vector<double> Metric::SumTail(Term term) const {
  const size_t outputs = binding_->shape.outputs;
  const size_t first = tail_begin() / outputs - 1;
  const size_t features = binding_->shape.features;
  if (outputs == 1)
    return {SumTerms(*pool_, first, features, [=](size_t j) { return term(j, 0, j + 1); })};
  std::vector<double> parts(((features - first) / Chunk::kSize + 1) * outputs);
  ForChunks(*pool_, first, features, [&](Chunk chunk) {
    std::vector<double> sums(outputs);
    for (size_t j = chunk.begin; j < chunk.end; ++j) {
      for (size_t k = 0; k < outputs; ++k) sums[k] += term(j, k, (j + 1) * outputs + k);
    }
    std::ranges::copy(sums, &parts[(chunk.begin - first) / Chunk::kSize * outputs]);
  });
  for (size_t i = outputs; i < parts.size(); ++i) parts[i % outputs] += parts[i];
  parts.resize(outputs);
  return parts;
}

Metric Metric::Build(const Objective& objective, const internal::Curvature& request,
                     const Evaluation& at, double damping) {
  const Binding& binding = objective.context().binding;
  const PointShape shape = binding.shape;
  const DiagonalParts parts(objective, at, damping);
  const std::span factor = View(request.factor());
  const size_t count = BlockCount(request, shape.outputs);
  const size_t summed = BlockOrder(request, shape.outputs);
  const size_t order = summed - (factor.empty() ? 0 : 1);
  const double share = 1 / at.sum.weight();
  Metric metric(objective);
  for (size_t b = 0; b < count; ++b) {
    const std::span sums = View(at.sum.blocks()).subspan(b * MatrixSize(summed));
    const size_t stride = PaddedOrder(summed);
    std::vector<Interval> ranges(order);
    for (size_t a = 0, i = b; a < order; ++a, i += count) {
      if (i >= shape.outputs) ranges[a] = binding.regularizer.range(i - shape.outputs);
      if (i < shape.outputs && !shape.intercept) ranges[a] = {0, 0};
    }
    metric.blocks_.emplace_back(CompleteMatrix(sums, stride, share, parts, order, b, count),
                                std::move(ranges));
    if (factor.empty()) continue;
    Factor& t = metric.factors_.emplace_back();
    for (size_t a = 0; a < order; ++a) {
      t.cross.push_back(parts.IsConstant(b + a * count) ? 0 : share * sums[a * stride + order]);
    }
    t.own = share * sums[order * stride + order];
  }

  const bool smooth = binding.regularizer.is_smooth();
  if (!smooth) metric.diagonal_.resize(shape.size());
  metric.inverse_.resize(shape.size());
  const std::vector explained = metric.SumTail([&](size_t j, size_t /*k*/, size_t i) {
    const double loss = parts.Loss(i);
    const double diagonal = loss + parts.Added(i);
    if (!smooth) metric.diagonal_[i] = diagonal;
    metric.inverse_[i] = Inverse(diagonal);
    return factor.empty() ? 0 : loss * factor[j] * factor[j];
  });
  for (size_t b = 0; b < metric.factors_.size(); ++b) metric.factors_[b].own -= explained[b];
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
                             double scale, double multiplier, std::span<double> x) {
  const Regularizer& regularizer = binding_->regularizer;
  const size_t outputs = binding_->shape.outputs;
  std::vector slopes = Gather(b, g);
  std::vector<Prices> prices(slopes.size());
  for (size_t a = 0, i = b; a < slopes.size(); ++a, i += blocks_.size()) {
    slopes[a] *= scale;
    if (i >= outputs) prices[a] = regularizer.PricesAt(i - outputs, scale * multiplier, scale);
  }
  std::vector part = Gather(b, x);
  blocks_[b].Minimise(Gather(b, w), slopes, prices, part);
  Scatter(b, part, x);
  if (!regularizer.has_budget()) return 0;
  for (size_t a = 0, i = b; a < part.size(); ++a, i += blocks_.size()) {
    part[a] = i < outputs ? 0 : regularizer.Normal(part[a]);
  }
  std::vector solved = part;
  blocks_[b].Solve(solved);
  return Dot(part, solved);
}

double Metric::Minimise(std::span<const double> w, std::span<const double> g, double scale,
                        double multiplier_guess, std::span<double> x) {
  const Regularizer& regularizer = binding_->regularizer;
  const size_t outputs = binding_->shape.outputs;
  std::copy_n(w.begin(), tail_begin(), x.begin());
  factors_fit_ = false;
  // The whole model is multiplied by `scale`, so that H and its factors stay as they are.
  const auto minimise = [&](double multiplier) {
    std::vector<double> rates(blocks_.size());
    pool_->ParallelFor(rates.size(),
                       [&](size_t b) { rates[b] = MinimiseBlock(b, w, g, scale, multiplier, x); });
    const double rate = SumTerms(*pool_, tail_begin(), x.size(), [&](size_t i) {
      const Prices prices = regularizer.PricesAt(i - outputs, scale * multiplier, scale);
      const Interval range = regularizer.range(i - outputs);
      x[i] = prices.Minimiser(diagonal_[i], diagonal_[i] * w[i] - scale * g[i], range);
      inverse_[i] =
          Regularizer::IsFree(x[i], range, prices) ? Inverse(diagonal_[i] + prices.ridge) : 0;
      return std::pow(regularizer.Normal(x[i]), 2) * inverse_[i];
    });
    return scale * std::accumulate(rates.begin(), rates.end(), rate);
  };
  return regularizer.MeetBudget(minimise, x.subspan(outputs), multiplier_guess);
}

void Metric::FitFactorsToFace() {
  const std::vector norms =
      SumTail([loadings = loadings_, inverse = inverse_.data()](size_t j, size_t /*k*/, size_t i) {
        return static_cast<double>(loadings[j]) * loadings[j] * inverse[i];
      });
  pool_->ParallelFor(factors_.size(), [&](size_t b) {
    Factor& t = factors_[b];
    t.regression = t.cross;
    blocks_[b].Solve(t.regression);
    t.rest = std::max(t.own - Dot(t.cross, t.regression), 0.0);
    t.norm = norms[b];
  });
  factors_fit_ = true;
}

std::vector<double> Metric::TailPulls(std::span<const double> q) {
  if (factors_.empty()) return std::vector<double>(binding_->shape.outputs);
  if (!factors_fit_) FitFactorsToFace();
  return SumTail([q, loadings = loadings_, inverse = inverse_.data()](
                     size_t j, size_t /*k*/, size_t i) { return q[i] * inverse[i] * loadings[j]; });
}

// The tail acts on the block only through its weight on t, loadings.x. So the block can be
// eliminated, which leaves a diagonal plus a matrix of rank one.
double Metric::SolveBlock(size_t b, double tail_pull, std::span<double> part) {
  const double carried = factors_.empty() ? 0 : Dot(factors_[b].regression, part);
  blocks_[b].Solve(part);
  if (factors_.empty()) return 0;
  const Factor& t = factors_[b];
  const double weight = (tail_pull - carried * t.norm) / (1 + t.rest * t.norm);
  for (size_t a = 0; a < part.size(); ++a) part[a] -= weight * t.regression[a];
  return carried + t.rest * weight;
}

double Metric::InverseNorm(std::span<const double> q) {
  const std::vector pulls = TailPulls(q);
  std::vector<double> norms(blocks_.size());
  pool_->ParallelFor(blocks_.size(), [&](size_t b) {
    std::vector part = Gather(b, q);
    const double lost = SolveBlock(b, pulls[b], part);
    norms[b] = Dot(Gather(b, q), part) - lost * pulls[b];
  });
  const auto square = [q, inverse = inverse_.data()](size_t i) { return q[i] * q[i] * inverse[i]; };
  return std::accumulate(norms.begin(), norms.end(),
                         SumTerms(*pool_, tail_begin(), q.size(), square));
}

void Metric::Solve(std::span<double> q) {
  const size_t outputs = binding_->shape.outputs;
  std::vector pulls = TailPulls(q);
  pool_->ParallelFor(blocks_.size(), [&](size_t b) {
    std::vector part = Gather(b, q);
    pulls[b] = SolveBlock(b, pulls[b], part);
    Scatter(b, part, q);
  });
  SumTail([q, loadings = loadings_, inverse = inverse_.data(), lost = pulls.data()](
              size_t j, size_t k, size_t i) {
    q[i] = (q[i] - loadings[j] * lost[k]) * inverse[i];
    return 0.0;
  });

  // Softmax is blind to a shift of all classes, which a block for each class cannot know. Under
  // an L2 penalty alone the optimum has no such shift, so steps can do without it.
  if (!binding_->loss->couples_outputs() || !binding_->regularizer.is_smooth()) return;
  ForIndices(*pool_, 0, q.size() / outputs, [&](size_t j) {
    const std::span row = q.subspan(j * outputs, outputs);
    const double mean = std::accumulate(row.begin(), row.end(), 0.0) / outputs;
    for (double& value : row) value -= mean;
  });
}

}  // namespace talweg
