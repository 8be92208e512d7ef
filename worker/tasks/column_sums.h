#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "common/link/spans.h"
#include "common/math/descent.h"
#include "worker/shards/kernels.h"

namespace talweg {

// Numbers for each column in the kernels' layout, aligned so that no vector straddles cache lines.
class PaddedColumns {
 public:
  explicit PaddedColumns(PointShape shape)
      : storage_(shape.outputs == 1 ? 0 : shape.features * Stride(shape.outputs) + kLine) {}

  std::span<double> all() {
    const size_t skip = -reinterpret_cast<uintptr_t>(storage_.data()) / sizeof(double) % kLine;
    return std::span(storage_).subspan(skip, storage_.size() - kLine);
  }

 private:
  static constexpr size_t kLine = 8;
  std::vector<double> storage_;
};

// A point's weights as the kernels read them. With one output that is the point itself.
class KernelWeights {
 public:
  KernelWeights(PointShape shape, std::span<const double> point)
      : padded_(shape), view_(point.subspan(shape.outputs)) {
    if (shape.outputs == 1) return;
    for (size_t j = 0; j < shape.features; ++j) {
      std::copy_n(&view_[j * shape.outputs], shape.outputs,
                  &padded_.all()[j * Stride(shape.outputs)]);
    }
    view_ = padded_.all();
  }

  std::span<const double> view() const { return view_; }

 private:
  PaddedColumns padded_;
  std::span<const double> view_;
};

// A field with the shape of a point, which the kernels add to.
class KernelSums {
 public:
  KernelSums(PointShape shape, google::protobuf::RepeatedField<double>* field)
      : shape_(shape), padded_(shape), point_(AllocateZeros(field, shape.size())) {}

  std::span<double> intercepts() { return point_.first(shape_.outputs); }
  std::span<double> columns() { return shape_.outputs == 1 ? point_.subspan(1) : padded_.all(); }

  // Completes the field.
  void Finish() {
    for (size_t j = 0; j < shape_.features && shape_.outputs > 1; ++j) {
      std::copy_n(&padded_.all()[j * Stride(shape_.outputs)], shape_.outputs,
                  &point_[(j + 1) * shape_.outputs]);
    }
  }

 private:
  PointShape shape_;
  PaddedColumns padded_;
  std::span<double> point_;
};

}  // namespace talweg
