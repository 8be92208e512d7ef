#include "worker/tasks/curvature_terms.h"

#include <utility>

#include "worker/shards/entries.h"

namespace talweg {

bool TermDraws::Draws(double probability) {
  if (probability == 1) return true;
  credit_ -= probability;
  if (credit_ >= 0 || probability == 0) return false;
  credit_ += 2 * random_.Uniform();
  return true;
}

TermReader::TermReader(const internal::Curvature& request, size_t columns)
    : request_(request),
      columns_(columns),
      shifted_values_(request.shifts_size()),
      group_sums_(GroupCount(request)) {
  for (int j = 0; j < request.shifts_size(); ++j) {
    if (request.shifts(j) != 0) shifted_.push_back(j);
  }
}

std::span<const TermEntry> TermReader::Read(const Block& block, size_t row) {
  const std::span shifts = View(request_.shifts());
  const size_t start = block.starts[row];
  const size_t size = block.starts[row + 1] - start;
  const std::span factor = View(request_.factor());
  const std::span groups = View(request_.groups());
  entries_.resize(std::max(entries_.size(), 1 + size + shifted_.size() + group_sums_.size()));
  TermEntry* out = entries_.data();
  *out++ = {0, 1};
  VisitEntries(block, [&](auto columns, auto values) {
    const size_t shiftable = shifted_.empty() ? 0 : shifts.size();
    double ungrouped = 0;  // In memory, each term would wait longer for the last.
    for (size_t e = 0; e < size; ++e) {
      const uint32_t j = (columns + start)[e];
      const double value = (values + start)[e];
      if (j >= columns_) {
        const double term = factor.empty() ? 0 : factor[j] * value;
        if (j < groups.size()) {
          group_sums_[groups[j]] += term;
        } else {
          ungrouped += term;
        }
      } else if (j < shiftable && shifts[j] != 0) {
        shifted_values_[j] = value;
      } else {
        *out = {j + 1, value};
        out += value != 0 ? 1 : 0;
      }
    }
    if (!factor.empty()) group_sums_[0] += ungrouped;
  });
  for (const uint32_t j : shifted_)
    *out++ = {j + 1, std::exchange(shifted_values_[j], 0) - shifts[j]};
  for (uint32_t index = columns_; double& sum : group_sums_) {
    *out = {++index, std::exchange(sum, 0)};
    out += out->value != 0 ? 1 : 0;
  }
  return {entries_.data(), out};
}

}  // namespace talweg
