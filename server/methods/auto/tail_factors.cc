#include "server/methods/auto/tail_factors.h"

#include <algorithm>
#include <array>
#include <utility>

#include "common/base/status.h"
#include "common/link/field_sample.h"

namespace talweg {
namespace {

// The sample takes a sixteenth of the entries, but no more memory than a sweep does.
internal::FindFields PlanSample(const MethodContext& context, uint64_t shard_rows) {
  const DataSet& data = context.data;
  const double entries = SampledEntries(data.totals.entries(), data.totals.rows());
  const double most = std::max(2e6, 4.0 * context.binding.shape.features);
  const double share =
      std::min({1.0 / 16, most / entries, static_cast<double>(shard_rows) / data.totals.rows()});
  const auto is_seen = [=](uint32_t rows) { return rows * share >= 2; };
  internal::FindFields request;
  request.set_entries(share * entries);
  request.set_columns(std::ranges::partition_point(data.column_rows, is_seen) -
                      data.column_rows.begin());
  return request;
}

// Numbers the fields whose columns from `first` on are in enough rows to be measured well. The
// block was sized by its cost, so only the largest get in: half as many as it has columns.
std::string GroupsOf(std::span<const uint8_t> fields, size_t first, const DataSet& data) {
  std::array<double, 256> rows{};
  for (size_t j = first; j < fields.size(); ++j) rows[fields[j]] += data.column_rows[j];
  rows[0] = 0;
  std::array<uint8_t, 256> group_of{};
  uint8_t count = 0;
  while (count < first / 2) {
    const auto largest = std::ranges::max_element(rows);
    if (std::exchange(*largest, 0) < 0.02 * data.totals.rows()) break;
    group_of[largest - rows.begin()] = ++count;
  }
  std::string groups(count > 0 ? fields.size() : 0, 0);
  for (size_t j = first; j < groups.size(); ++j) groups[j] = static_cast<char>(group_of[fields[j]]);
  return groups;
}

}  // namespace

absl::StatusOr<std::string> FindTailGroups(const Objective& objective, double curvature) {
  const MethodContext& context = objective.context();
  const Regularizer& regularizer = context.binding.regularizer;
  const PointShape shape = context.binding.shape;
  const size_t first = objective.frame().shifts.size();
  if (!regularizer.is_ridge() || first < 2 || first == shape.features) return "";
  // Where the penalty is much of the diagonal, that is not far off.
  const double l2 = regularizer.penalties().l2(first * shape.outputs);
  if (curvature * objective.frame().spreads[first] < 10 * l2) return "";

  const auto largest = std::ranges::max_element(context.data.shard_rows);
  const auto task = std::make_shared<internal::Task>();
  *task->mutable_find_fields() = PlanSample(context, *largest);
  if (task->find_fields().columns() <= first) return "";
  internal::ShardInput input;
  input.set_shard(largest - context.data.shard_rows.begin());
  context.rounds.Start(task, {input});
  ASSIGN_OR_RETURN(const RoundResult result, context.rounds.Finish());
  return GroupsOf(View(result.outputs[0].fields()), first, context.data);
}

// The factor is the columns' mean as the diagonal scales it. In a field that is about constant.
void RequestTailFactors(const Objective& objective, const std::string& groups, double curvature,
                        internal::Curvature& request) {
  const MethodContext& context = objective.context();
  const PointShape shape = context.binding.shape;
  const Penalties penalties = context.binding.regularizer.penalties();
  const std::span means = std::span(objective.frame().means);
  const auto scaled = [=, spreads = objective.frame().spreads.data()](size_t j) {
    return means[j] / (spreads[j] + penalties.l2(j * shape.outputs) / curvature + 1e-300);
  };
  const size_t first = request.shifts_size();
  const double mean =
      SumTerms(context.pool, first, shape.features, [=](size_t j) { return scaled(j) * means[j]; });
  if (!(mean > 1e-3)) return;
  const std::span factor = AllocateZeros(request.mutable_factor(), shape.features);
  ForIndices(context.pool, first, shape.features,
             [=](size_t j) { factor[j] = static_cast<float>(scaled(j) / mean); });
  request.set_groups(groups);
}

}  // namespace talweg
