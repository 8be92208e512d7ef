#include <algorithm>

#include "common/link/spans.h"
#include "worker/shards/entries.h"
#include "worker/shards/kernels.h"
#include "worker/tasks/tiling.h"

namespace talweg {
namespace {

void AddShifted(const Tile& tile, std::span<const double> weights, std::span<const double> shifts,
                std::span<double> moments) {
  std::vector<double> row(shifts.size());
  VisitEntries(*tile.block, [&](auto columns, auto values) {
    for (size_t i = 0; i < tile.rows(); ++i) {
      const size_t start = tile.block->starts[tile.begin + i];
      std::ranges::fill(row, 0);
      for (size_t e = 0; start + e < tile.block->starts[tile.begin + i + 1]; ++e) {
        if ((columns + start)[e] < row.size()) row[(columns + start)[e]] = (values + start)[e];
      }
      for (size_t j = 0; j < row.size(); ++j) {
        moments[2 * j] += weights[i] * (row[j] - shifts[j]);
        moments[2 * j + 1] += weights[i] * (row[j] - shifts[j]) * (row[j] - shifts[j]);
      }
    }
  });
}

}  // namespace

absl::StatusOr<internal::Sum> RunSurvey(const internal::Survey& survey,
                                        const TaskContext& context) {
  const std::span shifts = View(survey.shifts());
  if (shifts.size() > context.binding.shape.features) return MalformedTask();
  const size_t width = shifts.empty() ? context.binding.shape.features : shifts.size();
  return SumOverLanes(context, 1, 2 * width, [&](const Lane& lane) {
    internal::Sum sum;
    const std::span moments = AllocateZeros(sum.mutable_vector(), 2 * width);
    std::vector<double> ones;
    lane.ForEachTile(1, [&](const Tile& tile, size_t /*first_row*/) {
      ones.resize(tile.rows(), 1);
      const std::span weights = tile.block->weights.empty() ? ones : tile.Part(tile.block->weights);
      if (shifts.empty()) {
        AddMoments(tile, weights, moments);
      } else {
        AddShifted(tile, weights, shifts, moments);
      }
    });
    return sum;
  });
}

}  // namespace talweg
