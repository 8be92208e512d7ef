#include "server/methods/auto/column_subset.h"

#include <algorithm>
#include <utility>

#include "common/link/spans.h"

namespace talweg {

ColumnSubset::ColumnSubset(const MethodContext& whole, std::vector<uint32_t> columns,
                           std::span<const double> start)
    : whole_(whole),
      columns_(std::move(columns)),
      data_{whole.data.shard_rows, whole.data.totals, whole.data.labels},
      binding_(whole.binding, columns_) {
  const size_t outputs = binding_.shape.outputs;
  start_.assign(start.begin(), columns_.empty() ? start.end() : start.begin() + outputs);
  uint64_t entries = 0;
  for (const size_t column : columns_) {
    entries += data_.column_rows.emplace_back(whole.data.column_rows[column]);
    const std::span weights = start.subspan((column + 1) * outputs, outputs);
    start_.insert(start_.end(), weights.begin(), weights.end());
  }
  data_.totals.set_entries(entries);
}

MethodContext ColumnSubset::context() {
  if (!columns_.empty()) return {data_, binding_, *this, whole_.pool, whole_.seed, start_};
  return {whole_.data, whole_.binding, whole_.rounds, whole_.pool, whole_.seed, start_};
}

std::vector<double> ColumnSubset::Widen(std::vector<double> point) const {
  if (columns_.empty()) return point;
  const size_t outputs = binding_.shape.outputs;
  std::vector<double> wide(whole_.binding.shape.size());
  std::copy_n(point.begin(), outputs, wide.begin());
  for (size_t j = 0; j < columns_.size(); ++j) {
    std::copy_n(&point[(j + 1) * outputs], outputs, &wide[(columns_[j] + 1) * outputs]);
  }
  return wide;
}

void ColumnSubset::Start(std::shared_ptr<const internal::Task> task,
                         std::vector<internal::ShardInput> inputs) {
  auto narrow = std::make_shared<internal::Task>(*task);
  Assign(narrow->mutable_columns(), columns_);
  whole_.rounds.Start(std::move(narrow), std::move(inputs));
}

}  // namespace talweg
