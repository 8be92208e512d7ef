#include <algorithm>

#include "common/link/spans.h"
#include "worker/shards/entries.h"
#include "worker/shards/kernels.h"
#include "worker/tasks/tiling.h"

namespace talweg {
namespace {

void AddShifted(const Tile& tile, std::span<const double> weights, std::span<const double> shifts,
                std::span<double> sums, std::span<double> squares) {
  std::vector<double> row(shifts.size());
  VisitEntries(*tile.block, [&](auto columns, auto values) {
    for (size_t i = 0; i < tile.rows(); ++i) {
      const size_t start = tile.block->starts[tile.begin + i];
      std::ranges::fill(row, 0);
      for (size_t e = 0; start + e < tile.block->starts[tile.begin + i + 1]; ++e) {
        if ((columns + start)[e] < row.size()) row[(columns + start)[e]] = (values + start)[e];
      }
      for (size_t j = 0; j < row.size(); ++j) {
        sums[j] += weights[i] * (row[j] - shifts[j]);
        squares[j] += weights[i] * (row[j] - shifts[j]) * (row[j] - shifts[j]);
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
    const std::span sums = AllocateZeros(sum.mutable_vector(), width);
    const std::span squares = AllocateZeros(sum.mutable_diagonal(), width);
    std::vector<double> ones;
    lane.ForEachTile(1, [&](const Tile& tile, size_t /*first_row*/) {
      ones.resize(tile.rows(), 1);
      const std::span weights = tile.block->weights.empty() ? ones : tile.Part(tile.block->weights);
      if (shifts.empty()) {
        AddTransposed(tile, weights, sums);
        AddSquares(tile, weights, squares);
      } else {
        AddShifted(tile, weights, shifts, sums, squares);
      }
    });
    return sum;
  });
}

}  // namespace talweg
