#pragma once

#include <memory>
#include <span>
#include <string>
#include <variant>

#include "common/math/descent.h"
#include "common/math/loss.h"
#include "common/math/regularizer.h"
#include "talweg/internal/task.pb.h"

namespace talweg {

inline constexpr size_t kMaxClasses = 10'000;
// So that a point, with a method's moments beside it, fits in one protobuf message.
inline constexpr size_t kMaxWeights = 60'000'000;

// Numbers sort before words.
using LabelValue = std::variant<double, std::string>;

LabelValue FromProto(const internal::Label& label);
internal::Label ToProto(const LabelValue& label);

// The mathematics of a job, which the server and the workers build from the same message.
struct Binding {
  explicit Binding(const internal::Bind& bind);
  // See Task.columns.
  Binding(const Binding& whole, std::span<const uint32_t> columns);

  v1::Problem problem;
  std::shared_ptr<const Loss> loss;
  PointShape shape;
  Regularizer regularizer;
};

}  // namespace talweg
