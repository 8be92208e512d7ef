#include "server/methods/auto/ascent_metric.h"

#include <cmath>
#include <utility>

#include "common/link/ascent_column.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "server/methods/auto/ascent_metric.cc"
#include <hwy/foreach_target.h>

#include "common/math/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace talweg::HWY_NAMESPACE {
namespace {

using Columns = AscentMetric::Columns;

// A vector of columns.
struct Lanes {
  HWY_INLINE Lanes(const Columns& columns, double curvature, size_t j)
      : l2(columns.l2s.empty() ? All(columns.l2) : Read(&columns.l2s[j])),
        diagonal(MulAdd(All(curvature), Read(&columns.squares[j]), l2)),
        means(Read(&columns.means[j])) {}

  Vec l2, diagonal, means;
};

AscentMetric::MeanNorms DescribeChunk(const Columns& columns, double curvature, Chunk chunk,
                                      AscentMetric::Lead lead, std::span<const double> gradient,
                                      std::span<double> weights, std::span<float> out) {
  constexpr size_t kRun = 256;
  std::array<float, kRun> narrow{};
  std::array<float, kRun> steps{};
  std::array<float, kRun> factors{};
  Vec plain = All(0);
  Vec penalised = All(0);
  for (size_t first = chunk.begin; first < chunk.end; first += kRun) {
    const size_t size = std::min(kRun, chunk.end - first);
    for (size_t u = 0, j = first; u < size; u += kLanes, j += kLanes) {
      const Lanes at(columns, curvature, j);
      const Vec roots = Read(&columns.root_sharers[j]);
      const Vec ease = roots / at.diagonal;
      const Vec slope = MulAdd(at.l2, Read(weights, j), Read(gradient, j));
      const Vec led = Read(weights, j) - All(lead.share) * (slope - All(lead.held) * at.means) /
                                             Lanes(columns, lead.curvature, j).diagonal;
      Write(led, weights, j);
      Write(led, &narrow[u]);
      Write(ease * roots, &steps[u]);
      Write(ease * at.means, &factors[u]);
      penalised = MulAdd(at.means / (at.diagonal + at.l2), at.means, penalised);
    }
    for (size_t u = 0; u < size; ++u) {
      const auto column = AscentColumn::Of(narrow[u], steps[u], factors[u]);
      out[2 * (first + u)] = column.weight;
      out[2 * (first + u) + 1] = steps[u] = column.step;
      factors[u] = column.factor();
    }
    // As rounded, or else the relief could exceed what it relieves.
    for (size_t u = 0; u < size; u += kLanes) {
      plain = MulAdd(Read(&factors[u]) / Read(&steps[u]), Read(&factors[u]), plain);
    }
  }
  return {Total(plain), Total(penalised)};
}

double ExtrapolateChunk(const Columns& columns, double curvature, Chunk chunk,
                        std::span<const double> weights, std::span<double> gradient,
                        std::span<double> pull) {
  Vec sum = All(0);
  for (size_t j = chunk.begin; j < chunk.end; j += kLanes) {
    const Lanes at(columns, curvature, j);
    const Vec change = Read(pull, j);
    const Vec changed = Read(gradient, j) + change;
    const Vec next = MulAdd(at.l2, Read(weights, j), changed + change);
    Write(changed, gradient, j);
    Write(next, pull, j);
    sum = MulAdd(at.means, next / (at.diagonal + at.l2), sum);
  }
  return Total(sum);
}

AscentMetric::Arrival MoveChunk(const Columns& columns, double curvature, Chunk chunk, double held,
                                std::span<const double> gradient, std::span<const double> pull,
                                std::span<double> weights) {
  Vec value = All(0);
  Vec gap = All(0);
  Vec mean_move = All(0);
  Vec norm = All(0);
  for (size_t j = chunk.begin; j < chunk.end; j += kLanes) {
    const Lanes at(columns, curvature, j);
    const Vec moved =
        Read(weights, j) - (Read(pull, j) - All(held) * at.means) / (at.diagonal + at.l2);
    Write(moved, weights, j);
    const Vec slope = MulAdd(at.l2, moved, Read(gradient, j));
    value = MulAdd(at.l2 * moved, moved, value);
    const Vec share = slope / (at.l2 * at.diagonal);
    gap = MulAdd(share * at.diagonal, slope, gap);
    mean_move = MulAdd(share * at.l2, at.means, mean_move);
    norm = MulAdd(at.means / at.diagonal, at.means, norm);
  }
  return {Total(value) / 2, Total(gap) / 2, Total(mean_move), Total(norm)};
}

}  // namespace
}  // namespace talweg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace talweg {
namespace {

// About how many shards have a column of so many rows. Each takes all of them to push as it does.
double Sharers(double other_rows, double shards) {
  return 1 + (shards - 1) * (1 - std::exp(-other_rows / shards));
}

}  // namespace

HWY_EXPORT(DescribeChunk);
HWY_EXPORT(ExtrapolateChunk);
HWY_EXPORT(MoveChunk);

AscentMetric::AscentMetric(const Objective& objective) : context_(objective.context()) {
  const MethodContext& context = objective.context();
  const Regularizer& regularizer = context.binding.regularizer;
  const size_t features = context.binding.shape.features;
  const size_t padded = features + 8;
  columns_ = {regularizer.l2(), std::vector<double>(regularizer.has_units() ? padded : 0, 1),
              std::vector<float>(padded), std::vector<float>(padded),
              std::vector<float>(padded, 1)};
  loads_ =
      SumChunks(context_.pool, 0, features, [&, penalties = regularizer.penalties()](Chunk chunk) {
        Loads loads;
        for (size_t j = chunk.begin; j < chunk.end; ++j) {
          const double square = objective.frame().Square(j);
          if (!columns_.l2s.empty()) columns_.l2s[j] = penalties.l2(j);
          columns_.squares[j] = static_cast<float>(square);
          columns_.means[j] = objective.frame().means[j];
          const double load = square / penalties.l2(j);
          loads = loads + Loads{load, load * load};
        }
        return loads;
      });
}

void AscentMetric::SetAgreement(double agreement) {
  if (std::exchange(agreement_, agreement) == agreement) return;
  const std::span<const uint32_t> column_rows = context_.data.column_rows;
  ForChunks(context_.pool, 0, column_rows.size(), [&](Chunk chunk) {
    uint32_t rows = 0;
    float root = 1;
    for (size_t j = chunk.begin; j < chunk.end; ++j) {
      if (column_rows[j] != rows) {  // Seldom, since they descend.
        rows = column_rows[j];
        const double others = agreement * std::max(rows - 1.0, 0.0);
        root = static_cast<float>(std::sqrt(Sharers(others, context_.rounds.shards())));
      }
      columns_.root_sharers[j] = root;
    }
  });
}

AscentMetric::MeanNorms AscentMetric::Describe(double curvature, Lead lead,
                                               std::span<const double> gradient,
                                               std::span<double> weights,
                                               std::span<float> columns) const {
  return SumChunks(context_.pool, 0, weights.size(), [&](Chunk chunk) {
    return HWY_DYNAMIC_DISPATCH(DescribeChunk)(columns_, curvature, chunk, lead, gradient, weights,
                                               columns);
  });
}

double AscentMetric::Extrapolate(double curvature, std::span<const double> weights,
                                 std::span<double> gradient, std::span<double> pull) const {
  return SumChunks(context_.pool, 0, weights.size(), [&](Chunk chunk) {
    return HWY_DYNAMIC_DISPATCH(ExtrapolateChunk)(columns_, curvature, chunk, weights, gradient,
                                                  pull);
  });
}

AscentMetric::Arrival AscentMetric::Move(double curvature, double held,
                                         std::span<const double> gradient,
                                         std::span<const double> pull,
                                         std::span<double> weights) const {
  return SumChunks(context_.pool, 0, weights.size(), [&](Chunk chunk) {
    return HWY_DYNAMIC_DISPATCH(MoveChunk)(columns_, curvature, chunk, held, gradient, pull,
                                           weights);
  });
}

}  // namespace talweg
#endif
