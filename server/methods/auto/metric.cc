#include "server/methods/auto/metric.h"

#include "common/base/chunks.h"
#include "common/link/curvature_shape.h"
#include "server/methods/auto/diagonal_parts.h"

namespace talweg {
namespace {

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
    const size_t i = first + a * step;
    const double exact = parts.Exact(i);
    if (cell < exact / 2) cell = exact;
    cell = cell * (1 + 1e-13) + parts.Added(i, parts.Spread(i), cell);
  }
  return matrix;
}

// Its inverse then fits float32, which will do for a preconditioner.
double Moderate(double curvature) { return std::clamp(curvature, 1e-36, 1e36); }

float Inverse(double curvature) { return static_cast<float>(1 / Moderate(curvature)); }

}  // namespace

Metric::Metric(const Objective& objective)
    : binding_(&objective.context().binding), pool_(&objective.context().pool) {}

template <class Term>
std::vector<double> Metric::SumTail(Chunk columns, Term term) const {
  const size_t outputs = binding_->shape.outputs;
  const size_t groups = group_count();
  const auto sum_chunk = [&](Chunk chunk) {
    ListSum result(groups * outputs);
    Vectorised([=, group_of = std::span(groups_), all_sums = result.data()] {
      if (outputs == 1 && chunk.begin >= group_of.size()) {
        all_sums[0] = SumOver(chunk, [=](size_t j) { return term(j, 0, j + 1); });
        return;
      }
      for (size_t j = chunk.begin; j < chunk.end; ++j) {
        const size_t at = j < group_of.size() ? group_of[j] * outputs : 0;
        double* __restrict sums = all_sums + at;
        for (size_t k = 0; k < outputs; ++k) sums[k] += term(j, at + k, (j + 1) * outputs + k);
      }
    });
    return result;
  };
  return SumChunks(*pool_, columns.begin, columns.end, sum_chunk) + ListSum(groups * outputs);
}

template <class Use>
auto Metric::WithShares(Use use) const {
  const float* factor = factor_.data();
  if (factor_.empty()) return use([](size_t /*j*/, size_t /*i*/) { return 0.0; });
  if (diagonal_.empty()) return use([=](size_t j, size_t /*i*/) { return double{factor[j]}; });
  return use([=, diagonal = diagonal_.data(), inverse = inverse_.data()](size_t j, size_t i) {
    return factor[j] * diagonal[i] * inverse[i];
  });
}

Metric Metric::Build(const Objective& objective, const internal::Curvature& request, Evaluation& at,
                     double damping) {
  const Binding& binding = objective.context().binding;
  const PointShape shape = binding.shape;
  const DiagonalParts parts(objective, at, damping);
  const std::span factor = View(request.factor());
  const size_t count = BlockCount(request, shape.outputs);
  const size_t summed = BlockOrder(request, shape.outputs);
  const size_t groups = GroupCount(request);
  const size_t order = summed - groups;
  const size_t stride = PaddedOrder(summed);
  const double share = 1 / at.sum.weight();
  const auto sums_of = [&](size_t b) {
    return View(at.sum.blocks()).subspan(b * MatrixSize(summed));
  };
  Metric metric(objective);
  for (size_t b = 0; b < count; ++b) {
    std::vector<Interval> ranges(order);
    for (size_t a = 0, i = b; a < order; ++a, i += count) {
      if (i >= shape.outputs) ranges[a] = binding.regularizer.range(i - shape.outputs);
      if (i < shape.outputs && !shape.intercept) ranges[a] = {0, 0};
    }
    metric.blocks_.emplace_back(CompleteMatrix(sums_of(b), stride, share, parts, order, b, count),
                                std::move(ranges));
  }

  const bool smooth = binding.regularizer.is_smooth();
  if (!smooth) metric.diagonal_.resize(shape.size());
  metric.inverse_.resize(shape.size());
  metric.factor_.assign(factor.begin(), factor.end());
  metric.groups_.assign(request.groups().begin(), request.groups().end());
  metric.norms_.resize(shape.outputs * std::max<size_t>(groups, 1));
  const double* spreads = objective.frame().spreads.data();
  metric.norms_ = metric.SumTail(metric.tail_columns(), [=, diagonals = metric.diagonal_.data(),
                                                         inverses = metric.inverse_.data()](
                                                            size_t j, size_t /*at*/, size_t i) {
    const double loss = parts.Loss(i, spreads[j]);
    const double diagonal = loss + parts.Added(i, spreads[j], loss);
    if (!smooth) diagonals[i] = diagonal;
    inverses[i] = Inverse(diagonal);
    return factor.empty() ? 0 : Moderate(diagonal) * factor[j] * factor[j];
  });
  const auto has_rows = [](const internal::SketchRows& part) { return !part.ends().empty(); };
  if (request.has_sketch() && std::ranges::any_of(at.sketches, has_rows))
    metric.AddSketch(objective, request, parts, at);
  if (factor.empty()) return metric;

  const std::vector losses =
      metric.SumTail(metric.tail_columns(), [=](size_t j, size_t /*at*/, size_t i) {
        return Moderate(parts.Loss(i, spreads[j])) * factor[j] * factor[j];
      });
  for (size_t b = 0; b < count; ++b) {
    const auto cell = [&, sums = sums_of(b)](size_t row, size_t column) {
      return share * sums[std::min(row, column) * stride + std::max(row, column)];
    };
    std::vector<FactorBlock::Group> measured(groups);
    for (size_t g = 0; g < groups; ++g) {
      FactorBlock::Group& f = measured[g];
      for (size_t a = 0; a < order; ++a)
        f.cross.push_back(parts.IsConstant(b + a * count) ? 0 : cell(a, order + g));
      for (size_t h = 0; h < groups; ++h) f.own.push_back(cell(order + h, order + g));
      f.loss = losses[g * count + b];
      f.diagonal = metric.norms_[g * count + b];
    }
    metric.factor_blocks_.emplace_back(std::move(measured));
  }
  return metric;
}

void Metric::AddSketch(const Objective& objective, const internal::Curvature& request,
                       const DiagonalParts& parts, Evaluation& at) {
  const DataSet& data = objective.context().data;
  const Chunk far{request.sketch().columns(), tail_columns().end};
  const auto sum_far = [&](auto part) {
    return SumTail(far, [=, factor = std::span(factor_)](size_t j, size_t /*at*/, size_t i) {
      return factor.empty() ? 0 : Moderate(part(i, parts.Spread(i))) * factor[j] * factor[j];
    });
  };
  const std::vector losses = sum_far([&](size_t i, double s) { return parts.Loss(i, s); });
  const std::vector added =
      sum_far([&](size_t i, double s) { return parts.Added(i, s, parts.Loss(i, s)); });
  const std::vector rows =
      SumTail(far, [counts = data.column_rows.data()](size_t j, size_t /*at*/, size_t /*i*/) {
        return counts[j];
      });

  std::vector<Sketch::Column> columns;
  for (size_t i = 0; i <= far.begin; ++i) {
    const double count = i == 0 ? data.totals.rows() : data.column_rows[i - 1];
    const double loss = parts.Loss(i, parts.Spread(i));
    columns.push_back({parts.Added(i, parts.Spread(i), loss), loss, count});
  }
  for (size_t g = 0; g < group_count(); ++g) {
    columns.push_back({added[g] + FactorBlock::kFieldDamping * losses[g], losses[g], rows[g]});
    far_norms_.push_back(losses[g] + added[g]);
  }
  sketch_ = Sketch(std::exchange(at.sketches, {}), 1 / (request.sketch().rate() * at.sum.weight()),
                   columns, data.totals.rows());
}

std::vector<double> Metric::Gather(size_t b, std::span<const double> point, size_t size) const {
  std::vector<double> part(size);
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

std::vector<double> Metric::Among(std::span<const uint32_t> places) const {
  const size_t count = blocks_.size();
  std::vector<double> matrix(MatrixSize(places.size()));
  for (size_t a = 0; a < places.size(); ++a) {
    double* out = &matrix[a * PaddedOrder(places.size())];
    if (places[a] >= tail_begin()) {
      out[a] = diagonal_.empty() ? 1.0 / inverse_[places[a]] : diagonal_[places[a]];
      continue;
    }
    const std::span row = blocks_[places[a] % count].Row(places[a] / count);
    for (size_t b = 0; b < places.size() && places[b] < tail_begin(); ++b) {
      if (places[a] % count == places[b] % count) out[b] = row[places[b] / count];
    }
  }
  return matrix;
}

void Metric::FitFactorsToFace() {
  if (!diagonal_.empty()) {
    norms_ = WithShares([&](auto share) {
      return SumTail(tail_columns(), [=, factor = factor_.data(), diagonal = diagonal_.data()](
                                         size_t j, size_t /*at*/, size_t i) {
        return share(j, i) * (factor[j] * diagonal[i]);
      });
    });
  }
  pool_->ParallelFor(factor_blocks_.size(), [&](size_t b) {
    factor_blocks_[b].Fit(blocks_[b], Gather(b, norms_, group_count()));
  });
  factors_fit_ = true;
}

std::vector<double> Metric::TailPulls(Chunk columns, std::span<const double> q) {
  if (factor_.empty()) return std::vector<double>(norms_.size());
  if (!factors_fit_) FitFactorsToFace();
  return WithShares([&](auto share) {
    return SumTail(columns, [=](size_t j, size_t /*at*/, size_t i) { return q[i] * share(j, i); });
  });
}

void Metric::SolveBlock(size_t b, std::span<double> part, std::span<double> pulls) {
  if (factor_.empty()) return blocks_[b].Solve(part);
  std::vector own = Gather(b, pulls, group_count());
  factor_blocks_[b].Solve(blocks_[b], part, own);
  Scatter(b, own, pulls);
}

void Metric::SolveTail(Chunk columns, std::span<const double> lost, std::span<double> q) const {
  WithShares([&](auto share) {
    SumTail(columns, [=, inverse = inverse_.data()](size_t j, size_t at, size_t i) {
      q[i] = q[i] * inverse[i] - share(j, i) * lost[at];
      return 0.0;
    });
  });
}

// To the sketch, each far group is one more column of the tail, with a factor of 1.
void Metric::SolveSketch(std::span<double> part, std::span<double> far_pulls, int most_steps) {
  const size_t groups = group_count();
  const auto solve_groups = [&](std::span<double> pulls, std::span<const double> lost) {
    for (size_t g = 0; g < groups; ++g) {
      pulls[g] = far_norms_[g] > 0 ? pulls[g] / far_norms_[g] - lost[g] : 0;
    }
  };
  const auto precondition =
      [&, near = Chunk{tail_columns().begin, far_columns().begin}](std::span<double> q) {
        std::vector pulls = TailPulls(near, q);
        for (size_t g = 0; g < groups; ++g) pulls[g] += q.last(groups)[g];
        SolveBlock(0, q.first(tail_begin()), pulls);
        SolveTail(near, pulls, q);
        solve_groups(q.last(groups), pulls);
      };
  std::vector<double> q(part.begin(), part.end());
  q.insert(q.end(), far_pulls.begin(), far_pulls.end());
  sketch_.Solve(*pool_, precondition, most_steps, q);
  std::copy_n(q.begin(), part.size(), part.begin());
  solve_groups(far_pulls, std::span(q).last(groups));
}

void Metric::SolveHead(std::span<double> head, std::span<double> pulls, int most_steps) {
  if (has_sketch()) return SolveSketch(head, pulls, most_steps);
  pool_->ParallelFor(blocks_.size(), [&](size_t b) {
    std::vector part = Gather(b, head);
    SolveBlock(b, part, pulls);
    Scatter(b, part, head);
  });
}

double Metric::InverseNorm(std::span<const double> q) {
  const std::vector pulls = TailPulls(far_columns(), q);
  std::vector lost = pulls;
  std::vector<double> head(q.begin(), q.begin() + head_size());
  SolveHead(head, lost, Sketch::kStepsForANorm);
  const auto square = [q, inverse = inverse_.data()](size_t i) { return q[i] * q[i] * inverse[i]; };
  return Dot(head, q) + SumTerms(*pool_, head.size(), q.size(), square) - Dot(lost, pulls);
}

void Metric::Solve(std::span<double> q) {
  std::vector pulls = TailPulls(far_columns(), q);
  SolveHead(q.first(head_size()), pulls, Sketch::kMostSteps);
  SolveTail(far_columns(), pulls, q);
  CentreClasses(q);
}

void Metric::CentreClasses(std::span<double> q) const {
  if (!binding_->loss->couples_outputs() || !binding_->regularizer.is_smooth()) return;
  const size_t outputs = binding_->shape.outputs;
  ForIndices(*pool_, 0, q.size() / outputs, [&](size_t j) {
    const std::span row = q.subspan(j * outputs, outputs);
    const double mean = std::accumulate(row.begin(), row.end(), 0.0) / outputs;
    for (double& value : row) value -= mean;
  });
}

}  // namespace talweg
