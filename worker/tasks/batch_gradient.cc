#include "worker/tasks/batch_gradient.h"

#include <algorithm>

#include "common/base/chunks.h"

namespace talweg {

std::span<const uint32_t> BatchGradient::Select(std::span<const uint32_t> rows) {
  rows_.Gather(shard_, rows);
  std::swap(gradient_.columns, rows_.columns);
  weights_.resize((gradient_.columns.size() + 1) * loss_.outputs());
  return gradient_.columns;
}

void BatchGradient::Score() {
  const size_t outputs = loss_.outputs();
  scores_.resize(rows_.size() * outputs);
  for (size_t i = 0; i < rows_.size(); ++i) {
    double* __restrict scores = &scores_[i * outputs];
    const size_t start = rows_.starts[i];
    const size_t size = rows_.starts[i + 1] - start;
    const double* values = rows_.values.data() + start;
    const double* weights = weights_.data() + (start + 1) * outputs;
    for (size_t k = 0; k < outputs; ++k) scores[k] = weights_[k] + rows_.offsets[i];
    if (outputs == 1) {
      scores[0] += Dot({values, size}, {weights, size});
      continue;
    }
    for (size_t e = 0; e < size; ++e) {
      for (size_t k = 0; k < outputs; ++k) scores[k] += values[e] * weights[e * outputs + k];
    }
  }
}

const SparseGradient& BatchGradient::Compute(double factor) {
  const size_t outputs = loss_.outputs();
  Score();
  slopes_.resize(scores_.size());
  loss_.Slopes(rows_.labels, scores_, slopes_);
  gradient_.intercept.assign(outputs, 0);
  gradient_.values.resize(rows_.values.size() * outputs);
  for (size_t i = 0; i < rows_.size(); ++i) {
    const size_t start = rows_.starts[i];
    const size_t size = rows_.starts[i + 1] - start;
    const double* values = rows_.values.data() + start;
    double* __restrict out = gradient_.values.data() + start * outputs;
    double* slopes = &slopes_[i * outputs];
    for (size_t k = 0; k < outputs; ++k) {
      gradient_.intercept[k] += (slopes[k] *= factor * rows_.weights[i]);
    }
    if (outputs == 1) {
      for (size_t e = 0; e < size; ++e) out[e] = slopes[0] * values[e];
      continue;
    }
    for (size_t e = 0; e < size; ++e) {
      for (size_t k = 0; k < outputs; ++k) out[e * outputs + k] = slopes[k] * values[e];
    }
  }
  return gradient_;
}

void BatchGradient::AddLoss(internal::Sum& sum) {
  Score();
  std::vector<double> values(rows_.size());
  loss_.Values(rows_.labels, scores_, values);
  for (size_t i = 0; i < values.size(); ++i) {
    sum.set_weight(sum.weight() + rows_.weights[i]);
    sum.set_loss(sum.loss() + rows_.weights[i] * values[i]);
  }
}

void BatchGradient::ForEachPart(std::span<const uint32_t> rows, std::span<const double> point,
                                absl::FunctionRef<void()> use) {
  constexpr size_t kPartNumbers = 16384;
  const size_t part =
      1 + kPartNumbers * shard_.rows() / (shard_.entries() + shard_.rows() + 1) / loss_.outputs();
  for (size_t first = 0; first < rows.size() && !stop_.stop_requested(); first += part) {
    const std::span columns = Select(rows.subspan(first, std::min(part, rows.size() - first)));
    LookupIn(point, loss_.outputs(), columns, weights_);
    use();
  }
}

}  // namespace talweg
