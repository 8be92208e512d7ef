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

// Vectors run along a chunk's weights, and so meet the outputs in a pattern that repeats. This is a
// number for each output, laid out in that pattern.
class Pattern {
 public:
  Pattern(size_t outputs, Chunk chunk, std::span<const double> numbers = {})
      : outputs_(outputs),
        first_(chunk.begin % outputs),
        lanes_(std::min(outputs * kLanes, Chunk::kSize)) {
    for (size_t i = 0; i < lanes_.size() && !numbers.empty(); ++i) {
      lanes_[i] = numbers[(first_ + i) % outputs];
    }
  }

  HWY_INLINE Vec Next() { return Read(Advance()); }
  HWY_INLINE void AddToNext(Vec terms) {
    double* sums = Advance();
    Write(Read(sums) + terms, sums);
  }

  AscentMetric::ByOutput Sums() const {
    AscentMetric::ByOutput sums(outputs_);
    for (size_t i = 0; i < lanes_.size(); ++i) sums[(first_ + i) % outputs_] += lanes_[i];
    return sums;
  }

 private:
  HWY_INLINE double* Advance() {
    return &lanes_[std::exchange(at_, at_ + kLanes == lanes_.size() ? 0 : at_ + kLanes)];
  }

  size_t outputs_;
  size_t first_;
  std::vector<double> lanes_;
  size_t at_ = 0;
};

// A vector of weights.
struct Lanes {
  HWY_INLINE Lanes(const Columns& columns, double curvature, size_t j)
      : l2(columns.l2s.empty() ? All(columns.l2) : Read(&columns.l2s[j])),
        diagonal(MulAdd(All(curvature), Read(&columns.squares[j]), l2)),
        means(Read(&columns.means[j])) {}

  Vec l2, diagonal, means;
};

AscentMetric::MeanNorms DescribeChunk(const Columns& columns, double curvature, Chunk chunk,
                                      const AscentMetric::Lead& lead,
                                      std::span<const double> gradient, std::span<double> weights,
                                      std::span<float> out) {
  constexpr size_t kRun = 256;
  std::array<float, kRun> narrow{};
  std::array<float, kRun> steps{};
  std::array<float, kRun> factors{};
  Pattern held(columns.outputs, chunk, lead.held);
  float* next = &out[chunk.begin + chunk.begin / columns.outputs];
  size_t output = chunk.begin % columns.outputs;
  Vec plain = All(0);
  Vec penalised = All(0);
  for (size_t first = chunk.begin; first < chunk.end; first += kRun) {
    const size_t size = std::min(kRun, chunk.end - first);
    for (size_t u = 0, j = first; u < size; u += kLanes, j += kLanes) {
      const Lanes at(columns, curvature, j);
      const Vec roots = Read(&columns.root_sharers[j]);
      const Vec ease = roots / at.diagonal;
      const Vec slope = MulAdd(at.l2, Read(weights, j), Read(gradient, j));
      const Vec led = Read(weights, j) - All(lead.share) * (slope - held.Next() * at.means) /
                                             Lanes(columns, lead.curvature, j).diagonal;
      Write(led, weights, j);
      Write(led, &narrow[u]);
      Write(ease * roots, &steps[u]);
      Write(ease * at.means, &factors[u]);
      penalised = MulAdd(at.means / (at.diagonal + at.l2), at.means, penalised);
    }
    for (size_t u = 0; u < size; ++u) {
      steps[u] = StepWithFactor(steps[u], factors[u]);
      factors[u] = FactorOf(steps[u]);
    }
    for (size_t u = 0; u < size; ++u) {
      *next++ = narrow[u];
      if (++output < columns.outputs) continue;
      *next++ = steps[u];
      output = 0;
    }
    // As rounded, or else the relief could exceed what it relieves.
    for (size_t u = 0; u < size; u += kLanes) {
      plain = MulAdd(Read(&factors[u]) / Read(&steps[u]), Read(&factors[u]), plain);
    }
  }
  return {Total(plain) / columns.outputs, Total(penalised) / columns.outputs};
}

AscentMetric::ByOutput ExtrapolateChunk(const Columns& columns, double curvature, Chunk chunk,
                                        std::span<const double> weights, std::span<double> gradient,
                                        std::span<double> pull) {
  Pattern sums(columns.outputs, chunk);
  for (size_t j = chunk.begin; j < chunk.end; j += kLanes) {
    const Lanes at(columns, curvature, j);
    const Vec change = Read(pull, j);
    const Vec changed = Read(gradient, j) + change;
    const Vec next = MulAdd(at.l2, Read(weights, j), changed + change);
    Write(changed, gradient, j);
    Write(next, pull, j);
    sums.AddToNext(at.means * next / (at.diagonal + at.l2));
  }
  return sums.Sums();
}

AscentMetric::Arrival MoveChunk(const Columns& columns, double curvature, Chunk chunk,
                                std::span<const double> all_held, std::span<const double> gradient,
                                std::span<const double> pull, std::span<double> weights) {
  Vec value = All(0);
  Vec gap = All(0);
  Pattern held(columns.outputs, chunk, all_held);
  Pattern mean_move(columns.outputs, chunk);
  Vec norm = All(0);
  for (size_t j = chunk.begin; j < chunk.end; j += kLanes) {
    const Lanes at(columns, curvature, j);
    const Vec moved =
        Read(weights, j) - (Read(pull, j) - held.Next() * at.means) / (at.diagonal + at.l2);
    Write(moved, weights, j);
    const Vec slope = MulAdd(at.l2, moved, Read(gradient, j));
    value = MulAdd(at.l2 * moved, moved, value);
    const Vec share = slope / (at.l2 * at.diagonal);
    gap = MulAdd(share * at.diagonal, slope, gap);
    mean_move.AddToNext(share * at.l2 * at.means);
    norm = MulAdd(at.means / at.diagonal, at.means, norm);
  }
  return {Total(value) / 2, Total(gap) / 2, mean_move.Sums(), Total(norm) / columns.outputs};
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
  const size_t outputs = context.binding.shape.outputs;
  const size_t padded = features * outputs + 8;
  columns_ = {outputs,
              regularizer.l2(),
              std::vector<double>(regularizer.has_units() ? padded : 0, 1),
              std::vector<float>(padded),
              std::vector<float>(padded),
              std::vector<float>(padded, 1)};
  loads_ =
      SumChunks(context_.pool, 0, features, [&, penalties = regularizer.penalties()](Chunk chunk) {
        Loads loads;
        for (size_t j = chunk.begin; j < chunk.end; ++j) {
          const double square = objective.frame().Square(j);
          const double l2 = penalties.l2(j * outputs);
          for (size_t i = j * outputs; i < (j + 1) * outputs; ++i) {
            if (!columns_.l2s.empty()) columns_.l2s[i] = l2;
            columns_.squares[i] = static_cast<float>(square);
            columns_.means[i] = objective.frame().means[j];
          }
          const double load = square / l2;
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
      std::fill_n(&columns_.root_sharers[j * columns_.outputs], columns_.outputs, root);
    }
  });
}

AscentMetric::MeanNorms AscentMetric::Describe(double curvature, const Lead& lead,
                                               std::span<const double> gradient,
                                               std::span<double> weights,
                                               std::span<float> columns) const {
  return SumChunks(context_.pool, 0, weights.size(), [&](Chunk chunk) {
    return HWY_DYNAMIC_DISPATCH(DescribeChunk)(columns_, curvature, chunk, lead, gradient, weights,
                                               columns);
  });
}

AscentMetric::ByOutput AscentMetric::Extrapolate(double curvature, std::span<const double> weights,
                                                 std::span<double> gradient,
                                                 std::span<double> pull) const {
  return SumChunks(context_.pool, 0, weights.size(), [&](Chunk chunk) {
    return HWY_DYNAMIC_DISPATCH(ExtrapolateChunk)(columns_, curvature, chunk, weights, gradient,
                                                  pull);
  });
}

AscentMetric::Arrival AscentMetric::Move(double curvature, std::span<const double> held,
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
