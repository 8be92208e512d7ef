#include "server/methods/auto/history.h"

#include "common/base/chunks.h"

namespace talweg {
namespace {

// What a long run grows to, even on wide data.
constexpr size_t kPairsOfALongRun = 6;

// Pairs save rounds, but on wide data going through them rivals a sweep in time and in memory.
size_t AffordablePairs(const DataSet& data, PointShape shape) {
  return std::clamp<size_t>(data.totals.entries() / (shape.features + 1) / 8, 2, 30);
}

}  // namespace

History::History(const MethodContext& context)
    : pool_(context.pool),
      shape_(context.binding.shape),
      capacity_(AffordablePairs(context.data, shape_)) {}

size_t History::MostPairs(const DataSet& data, PointShape shape) {
  return std::max(AffordablePairs(data, shape), kPairsOfALongRun);
}

template <class Term>
double History::Sum(Face face, Term term) const {
  if (!face) return SumTerms(pool_, 0, shape_.size(), term);
  return SumTerms(pool_, 0, face->size(), [&](size_t f) { return term((*face)[f]); });
}

void History::Record(std::span<const double> from, std::span<const double> to,
                     std::span<const double> gradient_from, std::span<const double> gradient_to,
                     double ridge) {
  // A long run is a hard problem, where more pairs pay even on wide data.
  const size_t capacity = std::max(capacity_, std::min(++recorded_ / 4, kPairsOfALongRun));
  Pair pair;
  if (pairs_.size() == capacity) {
    pair = std::move(pairs_.back());
    pairs_.pop_back();
  }
  pair.s.resize(from.size());
  pair.y.resize(from.size());
  double* __restrict s = pair.s.data();
  double* __restrict y = pair.y.data();
  const auto record = [=](double factor) {
    return [=](size_t i) {
      s[i] = to[i] - from[i];
      y[i] = gradient_to[i] - gradient_from[i] + factor * s[i];
      return s[i] * y[i];
    };
  };
  pair.product = SumOver({0, shape_.outputs}, record(0)) +
                 SumTerms(pool_, shape_.outputs, from.size(), record(ridge));
  if (pair.product > 0) pairs_.push_front(std::move(pair));
}

double History::Calibrate(Metric& metric, Face face) {
  for (Pair& pair : pairs_) {
    const double product =
        face ? Sum(face, [&](size_t i) { return pair.s[i] * pair.y[i]; }) : pair.product;
    // A step that lay mostly off the face says little about it.
    pair.weight = product > 0.1 * pair.product ? 1 / product : 0;
  }
  const auto newest =
      std::ranges::find_if(pairs_, [](const Pair& pair) { return pair.weight > 0; });
  if (newest == pairs_.end()) return scale_;
  const double norm = metric.InverseNorm(newest->y);
  if (norm > 0) scale_ = 1 / (newest->weight * norm);
  return scale_;
}

double History::ShortenGradient(std::span<const double> gradient, std::span<double> point) const {
  // The products of all the y and, last, the gradient.
  const size_t count = pairs_.size();
  const size_t stride = PaddedOrder(count + 1);
  const auto vector = [&](size_t p) { return p < count ? pairs_[p].y.data() : gradient.data(); };
  const ListSum products = SumChunks(pool_, 0, shape_.size(), [&](Chunk chunk) {
    ListSum part(MatrixSize(count + 1));
    for (size_t a = 0; a <= count; ++a) {
      for (size_t b = a; b <= count; ++b) {
        part[a * stride + b] =
            SumOver(chunk, [u = vector(a), v = vector(b)](size_t i) { return u[i] * v[i]; });
      }
    }
    return part;
  });

  std::vector<double> matrix(MatrixSize(count));
  std::vector<double> shares(count);
  for (size_t a = 0; a < count; ++a) {
    std::copy_n(&products[a * stride], count, &matrix[a * PaddedOrder(count)]);
    shares[a] = -products[a * stride + count];
  }
  Cholesky(std::move(matrix), count).Solve(shares);
  ForChunks(pool_, 0, shape_.size(), [&](Chunk chunk) {
    for (size_t p = 0; p < count; ++p) {
      for (size_t i = chunk.begin; i < chunk.end; ++i) point[i] += shares[p] * pairs_[p].s[i];
    }
  });
  double left = 1;
  for (size_t a = 0; a < count; ++a)
    left += shares[a] * products[a * stride + count] / products[count * stride + count];
  return left;
}

// The two-loop recursion. Each pass over q also takes the product that the next pass needs.
void History::Solve(Metric& metric, Face face, std::span<double> q) const {
  double* out = q.data();
  const auto pass = [&](double keep, double factor, const double* add, const double* next) {
    return Sum(face,
               [=](size_t i) { return (out[i] = keep * out[i] + factor * add[i]) * next[i]; });
  };
  const size_t count = pairs_.size();
  if (count == 0) return metric.Solve(q);
  std::vector<double> alphas(count);
  double product = Sum(face, [out, s = pairs_[0].s.data()](size_t i) { return out[i] * s[i]; });
  for (size_t p = 0; p < count; ++p) {
    alphas[p] = pairs_[p].weight * product;
    const double* y = pairs_[p].y.data();
    product = pass(1, -alphas[p], y, p + 1 < count ? pairs_[p + 1].s.data() : y);
  }
  metric.Solve(q);
  product = pass(scale_, 0, pairs_.back().y.data(), pairs_.back().y.data());
  for (size_t p = count; p-- > 0;) {
    const double* s = pairs_[p].s.data();
    product =
        pass(1, alphas[p] - pairs_[p].weight * product, s, p > 0 ? pairs_[p - 1].y.data() : s);
  }
}

}  // namespace talweg
