#include "common/math/symmetric.h"

#include <cmath>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/math/symmetric.cc"
#include <hwy/foreach_target.h>

#include "common/math/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace talweg::HWY_NAMESPACE {
namespace {

// A tile of the result stays in registers while the rows stream past.
constexpr size_t kTileRows = HWY_TARGET == HWY_AVX3 ? 8 : 4;
constexpr size_t kTileVectors = 3;
constexpr size_t kTileColumns = kTileVectors * kLanes;
static_assert(PaddedOrder(1) % kTileRows == 0 && PaddedOrder(1) % kTileColumns == 0);

HWY_INLINE void UpdateTile(const double* left, const double* right, size_t count, size_t stride,
                           double sign, double* tile) {
  std::array<std::array<Vec, kTileVectors>, kTileRows> sums;
  for (auto& row : sums) row.fill(All(0));
  for (size_t r = 0; r < count; ++r, left += stride, right += stride) {
    for (size_t i = 0; i < kTileRows; ++i) {
      for (size_t v = 0; v < kTileVectors; ++v) {
        sums[i][v] = MulAdd(All(left[i]), Read(right + v * kLanes), sums[i][v]);
      }
    }
  }
  for (size_t i = 0; i < kTileRows; ++i) {
    for (size_t v = 0; v < kTileVectors; ++v) {
      double* cell = tile + i * stride + v * kLanes;
      Write(MulAdd(All(sign), sums[i][v], Read(cell)), cell);
    }
  }
}

// matrix += sign * rows' rows, from row and column `first` on.
void Update(const double* rows, size_t count, size_t first, size_t order, double sign,
            double* matrix) {
  const size_t stride = PaddedOrder(order);
  for (size_t j = first; j < order; j += kTileColumns) {
    for (size_t i = first; i < std::min(j + kTileColumns, order); i += kTileRows) {
      UpdateTile(rows + i, rows + j, count, stride, sign, matrix + i * stride + j);
    }
  }
}

HWY_INLINE void SubtractMultiple(double factor, const double* HWY_RESTRICT from, size_t begin,
                                 size_t end, double* HWY_RESTRICT to) {
  for (size_t j = begin; j < end; ++j) to[j] -= factor * from[j];
}

void Factorise(double* matrix, size_t order) {
  constexpr size_t kPanel = 2 * PaddedOrder(1);
  const size_t stride = PaddedOrder(order);
  std::vector<double> least(order);
  for (size_t i = 0; i < order; ++i) least[i] = 1e-14 * matrix[i * stride + i];
  for (size_t first = 0; first < order; first += kPanel) {
    const size_t last = std::min(first + kPanel, order);
    for (size_t k = first; k < last; ++k) {
      double* row = matrix + k * stride;
      for (size_t i = first; i < k; ++i) {
        SubtractMultiple(matrix[i * stride + k], matrix + i * stride, k, order, row);
      }
      // What is left of a dependent row is rounding, which must not spread to the rows below.
      const bool dependent = !(row[k] > least[k]);
      const double pivot = std::sqrt(dependent ? 100 * least[k] : row[k]);
      const double scale = dependent ? 0 : 1 / pivot;
      for (size_t j = k; j < order; ++j) row[j] *= scale;
      row[k] = pivot;
    }
    Update(matrix + first * stride, last - first, last, order, -1, matrix);
  }
}

void Substitute(const double* factor, std::span<double> b) {
  const size_t order = b.size();
  const size_t stride = PaddedOrder(order);
  for (size_t i = 0; i < order; ++i) {
    b[i] /= factor[i * stride + i];
    SubtractMultiple(b[i], factor + i * stride, i + 1, order, b.data());
  }
  for (size_t i = order; i-- > 0;) {
    const std::span row(factor + i * stride, order);
    Vec sum = All(0);
    for (size_t j = i + 1; j < order; j += kLanes) sum = MulAdd(Read(row, j), Read(b, j), sum);
    b[i] = (b[i] - Total(sum)) / row[i];
  }
}

}  // namespace
}  // namespace talweg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace talweg {

HWY_EXPORT(Update);
HWY_EXPORT(Factorise);
HWY_EXPORT(Substitute);

void AddOuterProducts(std::span<const double> rows, size_t order, std::span<double> matrix) {
  const size_t count = rows.size() / PaddedOrder(order);
  HWY_DYNAMIC_DISPATCH(Update)(rows.data(), count, 0, order, 1, matrix.data());
}

Cholesky::Cholesky(std::vector<double> matrix, size_t order)
    : factor_(std::move(matrix)), order_(order) {
  HWY_DYNAMIC_DISPATCH(Factorise)(factor_.data(), order_);
}

void Cholesky::Solve(std::span<double> b) const {
  HWY_DYNAMIC_DISPATCH(Substitute)(factor_.data(), b.first(order_));
}

}  // namespace talweg
#endif
