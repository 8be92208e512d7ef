#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "common/link/spans.h"
#include "common/math/descent.h"
#include "worker/shards/kernels.h"

namespace talweg {

static_assert(kVectorNumbers <= kListRoom);

// Numbers that start with a cache line, so that no vector straddles two.
class AlignedNumbers {
 public:
  // New ones are 0.
  std::span<double> Resize(size_t size) {
    storage_.resize(size + kVectorNumbers);
    const size_t skip =
        -reinterpret_cast<uintptr_t>(storage_.data()) / sizeof(double) % kVectorNumbers;
    return std::span(storage_).subspan(skip, size);
  }

 private:
  std::vector<double> storage_;
};

// With several outputs the kernels are faster on a copy of a point in which every column starts a
// cache line. That pays on dense data, where they visit each column often and in order.
inline bool PaddingPays(PointShape shape, size_t entries) {
  return shape.outputs > 1 && entries > 100 * shape.features;
}

// A point's weights as the kernels read them, for a visit of so many entries.
class KernelWeights {
 public:
  KernelWeights(PointShape shape, const google::protobuf::RepeatedField<double>& point,
                size_t entries)
      : view_{View(point).subspan(shape.outputs), shape.outputs} {
    // The last column's vectors run into the list's spare capacity, which Allocate leaves.
    const bool has_room =
        View(point).size() + kVectorNumbers <= static_cast<size_t>(point.Capacity());
    if (shape.outputs == 1 || (has_room && !PaddingPays(shape, entries))) return;
    const size_t stride = InWholeVectors(shape.outputs);
    const std::span padded = storage_.Resize(shape.features * stride);
    for (size_t j = 0; j < shape.features; ++j) {
      std::copy_n(&view_.numbers[j * shape.outputs], shape.outputs, &padded[j * stride]);
    }
    view_ = {padded, stride};
  }

  ByColumn<const double> view() const { return view_; }

 private:
  AlignedNumbers storage_;
  ByColumn<const double> view_;
};

// A field with the shape of a point, which the kernels add so many entries to.
class KernelSums {
 public:
  KernelSums(PointShape shape, google::protobuf::RepeatedField<double>* field, size_t entries)
      : shape_(shape),
        point_(AllocateZeros(field, shape.size())),
        columns_{point_.subspan(shape.outputs), shape.outputs} {
    std::fill_n(std::to_address(point_.end()), kVectorNumbers, 0);
    if (!PaddingPays(shape, entries)) return;
    const size_t stride = InWholeVectors(shape.outputs);
    columns_ = {storage_.Resize(shape.features * stride), stride};
  }

  std::span<double> intercepts() { return point_.first(shape_.outputs); }
  ByColumn<double> columns() { return columns_; }

  // Completes the field.
  void Finish() {
    if (columns_.numbers.data() == point_.data() + shape_.outputs) return;
    for (size_t j = 0; j < shape_.features; ++j) {
      std::copy_n(&columns_.numbers[j * columns_.stride], shape_.outputs,
                  &point_[(j + 1) * shape_.outputs]);
    }
  }

 private:
  PointShape shape_;
  AlignedNumbers storage_;
  std::span<double> point_;
  ByColumn<double> columns_;
};

}  // namespace talweg
