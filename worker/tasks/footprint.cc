#include "worker/tasks/footprint.h"

#include <algorithm>
#include <bit>

#include "common/link/curvature_shape.h"
#include "common/link/field_sample.h"
#include "common/link/rests.h"
#include "worker/tasks/curvature_blocks.h"
#include "worker/tasks/kernel_layout.h"
#include "worker/tasks/tiling.h"

namespace talweg {
namespace {

// The panels, one of which may be copied to float32, and the sums of coupled rows.
double BlockBuffers(const internal::Sweep& sweep, size_t outputs) {
  if (!sweep.has_curvature()) return 0;
  const size_t order = BlockOrder(sweep.curvature(), outputs);
  return (BlockCount(sweep.curvature(), outputs) + 0.5) * CurvatureBlocks::PanelRows(order) *
             PaddedOrder(order) +
         (sweep.curvature().coupled() ? CoupledRows::Numbers(order / outputs, outputs) : 0);
}

}  // namespace

void OrderFootprint::AddShard(const internal::ShardInput& input, const Shard& rows) {
  PointShape shape = binding_.shape;
  if (!task_.columns().empty()) shape.features = task_.columns_size();
  const double point = shape.size();
  const double padded = shape.outputs == 1 ? 0 : shape.features * InWholeVectors(shape.outputs);
  const double class_balance = binding_.loss->couples_outputs() ? shape.outputs * shape.outputs : 0;
  // A row of a batch: its entries gathered, their weights and their gradient.
  const double batch_row = (2.0 + 2 * shape.outputs) * (1 + rows.entries() / (rows.rows() + 1.0));
  double sum = 0;
  double shard = 0;
  // Any block may be on disk by the time that the task starts, and is then mapped.
  double thread = rows.largest_block_bytes() / 8.0 + 2048.0 * shape.outputs + 100'000;
  size_t lanes = 1;
  inputs_ += input.anchors_size() + input.weights_size() +
             (input.rows_size() + input.next_rows_size()) / 2.0 +
             kRestBytes / 8.0 * input.rests().scores_size();

  if (task_.has_sweep()) {
    const internal::Sweep& sweep = task_.sweep();
    const size_t blocks = sweep.has_curvature() ? BlocksSize(sweep.curvature(), shape.outputs) : 0;
    const int vectors = (sweep.skip_gradient() ? 0 : 1) + (sweep.curvature().diagonal() ? 1 : 0);
    sum = vectors * point + blocks + class_balance;
    lanes = CountLanes(rows, std::max(sweep.stride(), 1U), shape.size() + blocks);
    shard = padded;
    if (PaddingPays(shape, rows.entries())) thread += vectors * padded;
    thread += BlockBuffers(sweep, shape.outputs);
    outputs_ += kSketchEntryBytes / 8.0 * sweep.curvature().sketch().most_entries();
    if (sweep.return_slopes()) outputs_ += 1.0 * rows.rows() * shape.outputs;
  } else if (task_.has_ascent()) {
    sum = point + class_balance;
    thread += 1024.0 * shape.outputs;
    // The open blocks, and the order of their rows, which is shorter than they are.
    thread += 2 * std::min(kAscentBlocks, rows.blocks().size()) * rows.largest_block_bytes() / 8.0;
    outputs_ += rows.rows() * (shape.outputs + kRestBytes / 8.0);
  } else if (task_.has_survey()) {
    const size_t width =
        task_.survey().shifts().empty() ? shape.features : task_.survey().shifts_size();
    sum = 2.0 * width;
    thread += std::min(sum, rows.largest_block_bytes() / 2.0);  // The sums of a dense tile.
    lanes = CountLanes(rows, 1, 2 * width);
  } else if (task_.has_find_fields()) {
    const internal::FindFields& find = task_.find_fields();
    const uint64_t all = SampledEntries(rows.entries(), rows.rows());
    shard = std::min<uint64_t>(find.entries(), all) / 2.0 + find.columns();
  } else if (task_.has_batch() && task_.batch().point().empty()) {
    shard = batch_row * std::max(input.rows_size(), input.next_rows_size());
    outputs_ += input.weights_size() + batch_row * input.next_rows_size() / 8;
  } else if (task_.has_batch()) {
    sum = point;
  } else if (task_.has_local_steps()) {
    const v1::Method& method = task_.local_steps().method();
    const double batch = method.batch_all() ? rows.rows() : method.batch_rows();
    sum = 4 * point;  // The iterate, its sum, and at most two moments.
    shard = 8 * point + batch + std::min(batch * batch_row, 4 * std::max(1e5, point));
  } else if (task_.has_score()) {
    const bool ranks = shape.outputs == 1 && IsClassifier(binding_.problem.loss().kind());
    shard = padded + (ranks ? 4.0 * rows.rows() : 0);
    if (ranks) outputs_ += 4.0 * std::min<size_t>(rows.rows(), task_.score().resolution());
  }
  if (!task_.columns().empty()) {
    // Columns of 16 bits, or none at all, pass through 32.
    shard += binding_.shape.features / 2.0 + 2 * BytesToRework(rows.largest_block_bytes()) / 8.0;
    outputs_ += Shard::IndexBytes(rows.blocks().size(), rows.rows()) / 8.0;
  }
  sum_ = std::max(sum_, sum);
  per_shard_ = std::max(per_shard_, shard);
  per_thread_ = std::max(per_thread_, thread);
  lanes_ = std::max(lanes_, lanes);
}

uint64_t OrderFootprint::Bytes(const OrderWidth& width) const {
  // Sums wait in the tree for their siblings. A run of consecutive shards leaves few of them.
  const auto shards = static_cast<size_t>(order_.shards_size());
  size_t runs = 1;
  for (int i = 1; i < order_.shards_size(); ++i) {
    runs += order_.shards(i).shard() == order_.shards(i - 1).shard() + 1 ? 0 : 1;
  }
  const size_t running = std::min<size_t>(width.shards, shards);
  const size_t in_order = shards == order_.job_shards() ? std::bit_width(shards - 1)
                                                        : 2 * runs * std::bit_width(shards / runs);
  const size_t waiting = std::min(shards - running, running * in_order);
  // One thread adds up its lanes as it goes.
  const bool shares_lanes = width.shares_lanes;
  const size_t sums = waiting + running * (shares_lanes ? lanes_ : std::min<size_t>(lanes_, 2));
  const size_t threads = shares_lanes ? std::min<size_t>(width.shards, running * lanes_) : running;
  const double arriving =
      inputs_ + task_.sweep().point_size() + task_.batch().point_size() +
      task_.local_steps().state_size() + task_.score().point_size() + task_.columns_size() +
      task_.sweep().curvature().groups().size() / 8.0 +
      (task_.sweep().curvature().factor_size() + task_.ascent().columns_size()) / 2.0;
  const double working = outputs_ + sums * sum_ + running * per_shard_ + threads * per_thread_;
  // While a list arrives, it grows by doubling.
  const double numbers = arriving + std::max(arriving, working);
  return static_cast<uint64_t>(std::min(8 * numbers, 1e18));
}

}  // namespace talweg
