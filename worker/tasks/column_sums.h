#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "common/link/spans.h"
#include "common/math/descent.h"
#include "worker/shards/kernels.h"

namespace talweg {

// Numbers that start with a cache line, so that no vector straddles two.
class AlignedNumbers {
 public:
  // New ones are 0.
  std::span<double> Resize(size_t size) {
    storage_.resize(size + kLine);
    const size_t skip = -reinterpret_cast<uintptr_t>(storage_.data()) / sizeof(double) % kLine;
    return std::span(storage_).subspan(skip, size);
  }

 private:
  static constexpr size_t kLine = 8;
  std::vector<double> storage_;
};

// A point's weights as the kernels read them. With one output that is the point itself.
class KernelWeights {
 public:
  KernelWeights(PointShape shape, std::span<const double> point)
      : view_(point.subspan(shape.outputs)) {
    if (shape.outputs == 1) return;
    const std::span padded = storage_.Resize(shape.features * Stride(shape.outputs));
    for (size_t j = 0; j < shape.features; ++j) {
      std::copy_n(&view_[j * shape.outputs], shape.outputs, &padded[j * Stride(shape.outputs)]);
    }
    view_ = padded;
  }

  std::span<const double> view() const { return view_; }

 private:
  AlignedNumbers storage_;
  std::span<const double> view_;
};

// A field with the shape of a point, which the kernels add to.
class KernelSums {
 public:
  KernelSums(PointShape shape, google::protobuf::RepeatedField<double>* field)
      : shape_(shape),
        point_(AllocateZeros(field, shape.size())),
        columns_(shape.outputs == 1 ? point_.subspan(1)
                                    : storage_.Resize(shape.features * Stride(shape.outputs))) {}

  std::span<double> intercepts() { return point_.first(shape_.outputs); }
  std::span<double> columns() { return columns_; }

  // Completes the field.
  void Finish() {
    for (size_t j = 0; j < shape_.features && shape_.outputs > 1; ++j) {
      std::copy_n(&columns_[j * Stride(shape_.outputs)], shape_.outputs,
                  &point_[(j + 1) * shape_.outputs]);
    }
  }

 private:
  PointShape shape_;
  AlignedNumbers storage_;
  std::span<double> point_;
  std::span<double> columns_;
};

}  // namespace talweg
