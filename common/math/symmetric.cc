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

// Only `width` columns of the tile are written.
template <class T>
HWY_INLINE void UpdateTile(const T* left, const T* right, size_t count, size_t stride, double scale,
                           double* tile, size_t width) {
  constexpr hn::ScalableTag<T> kTag;
  constexpr size_t kEach = hn::MaxLanes(kTag);
  std::array<std::array<hn::Vec<decltype(kTag)>, kTileVectors>, kTileRows> sums;
  for (auto& row : sums) row.fill(Zero(kTag));
  for (size_t r = 0; r < count; ++r, left += stride, right += stride) {
    for (size_t i = 0; i < kTileRows; ++i) {
      for (size_t v = 0; v < kTileVectors; ++v) {
        sums[i][v] = MulAdd(Set(kTag, left[i]), LoadU(kTag, right + v * kEach), sums[i][v]);
      }
    }
  }
  std::array<T, kTileRows * kTileVectors * kEach> cells;  // NOLINT(*-member-init)
  for (size_t i = 0; i < kTileRows; ++i) {
    for (size_t v = 0; v < kTileVectors; ++v)
      StoreU(sums[i][v], kTag, &cells[(i * kTileVectors + v) * kEach]);
  }
  for (size_t i = 0; i < kTileRows; ++i, tile += stride) {
    for (size_t j = 0; j < width; j += kLanes) {
      Write(MulAdd(All(scale), Read(&cells[i * kTileVectors * kEach + j]), Read(tile + j)),
            tile + j);
    }
  }
}

// matrix += scale * rows' rows, from row and column `first` on.
template <class T>
void Update(const T* rows, size_t count, size_t first, size_t order, double scale, double* matrix) {
  constexpr size_t kColumns = kTileVectors * hn::MaxLanes(hn::ScalableTag<T>());
  static_assert(PaddedOrder(1) % kTileRows == 0 && kColumns <= 2 * PaddedOrder(1));
  const size_t stride = PaddedOrder(order);
  for (size_t j = first; j < order; j += kColumns) {
    for (size_t i = first; i < std::min(j + kColumns, order); i += kTileRows) {
      UpdateTile(rows + i, rows + j, count, stride, scale, matrix + i * stride + j,
                 std::min(kColumns, stride - j));
    }
  }
}

void AddProducts(const double* rows, size_t count, size_t order, double* matrix) {
  Update(rows, count, 0, order, 1, matrix);
}

void AddRoughProducts(const double* rows, size_t count, size_t order, double* matrix) {
  const std::span all(rows, count * PaddedOrder(order));
  Vec largest = All(0);
  for (size_t i = 0; i < all.size(); i += kLanes) largest = Max(largest, Abs(Read(rows + i)));
  // So that no product overflows. Those of far smaller numbers may vanish.
  const double unit = std::max(GetLane(MaxOfLanes(kDoubles, largest)), 1e-150);
  std::vector<float> narrow(all.size() + PaddedOrder(1));  // The last tile may run over.
  for (size_t i = 0; i < all.size(); i += kLanes) {
    const Vec x = All(1 / unit) * Read(rows + i);
    Write(IfThenZeroElse(Abs(x) < All(1e-18), x), &narrow[i]);
  }
  Update(narrow.data(), count, 0, order, unit * unit, matrix);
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

// Givens rotations hand the row's part of the matrix on to the rows below.
void DropRow(double* factor, size_t order, size_t place) {
  const size_t stride = PaddedOrder(order);
  double* HWY_RESTRICT dropped = factor + place * stride;
  for (size_t k = place + 1; k < order; ++k) {
    if (dropped[k] == 0) continue;
    double* HWY_RESTRICT row = factor + k * stride;
    const double pivot = std::hypot(row[k], dropped[k]);
    const double cosine = row[k] / pivot;
    const double sine = dropped[k] / pivot;
    for (size_t j = k; j < order; ++j) {
      const double kept = row[j];
      row[j] = cosine * kept + sine * dropped[j];
      dropped[j] = cosine * dropped[j] - sine * kept;
    }
  }
  for (size_t i = 0; i < place; ++i) factor[i * stride + place] = 0;
  std::fill(dropped + place, dropped + order, 0);
  dropped[place] = 1;
}

}  // namespace
}  // namespace talweg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace talweg {

HWY_EXPORT(AddProducts);
HWY_EXPORT(AddRoughProducts);
HWY_EXPORT(Factorise);
HWY_EXPORT(Substitute);
HWY_EXPORT(DropRow);

void AddOuterProducts(std::span<const double> rows, size_t order, std::span<double> matrix,
                      bool rough) {
  const size_t count = rows.size() / PaddedOrder(order);
  if (rough)
    return HWY_DYNAMIC_DISPATCH(AddRoughProducts)(rows.data(), count, order, matrix.data());
  HWY_DYNAMIC_DISPATCH(AddProducts)(rows.data(), count, order, matrix.data());
}

Cholesky::Cholesky(std::vector<double> matrix, size_t order)
    : factor_(std::move(matrix)), order_(order) {
  HWY_DYNAMIC_DISPATCH(Factorise)(factor_.data(), order_);
}

void Cholesky::Solve(std::span<double> b) const {
  HWY_DYNAMIC_DISPATCH(Substitute)(factor_.data(), b.first(order_));
}

void Cholesky::Drop(size_t place) { HWY_DYNAMIC_DISPATCH(DropRow)(factor_.data(), order_, place); }

}  // namespace talweg
#endif
