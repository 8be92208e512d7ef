#include "server/jobs/server_memory.h"

#include <algorithm>

#include "common/base/memory.h"
#include "common/base/status.h"
#include "server/methods/auto/curvature_plan.h"
#include "server/methods/auto/dual_ascent.h"
#include "server/methods/auto/history.h"
#include "server/methods/auto/kinks.h"
#include "server/methods/classical/plan.h"

namespace talweg {
namespace {

// Of a loss with kinks. Primal-dual steps have slopes however many the rows are.
bool MayBeLinearProgramme(const v1::JobSpec& spec) {
  const v1::Problem& problem = spec.problem();
  return problem.l2() == 0 && (problem.l1() > 0 || spec.selection().has_l1() ||
                               problem.has_constraint() || !problem.bounds().empty());
}

// Those of a round in flight, of its answer and of the last proof, and the rows' rests.
uint64_t HeldSlopes(const v1::JobSpec& spec, const DataSet& data, PointShape shape) {
  const uint64_t rows = data.totals.rows();
  const bool travel = IsSmooth(spec.problem().loss().kind())
                          ? DualAscent::CanCarrySlopes(rows, shape)
                          : Kinks::AnchorsAtOnce(rows, shape) || MayBeLinearProgramme(spec);
  const bool held =
      spec.method().kind() == v1::Method::AUTO && travel && SlopesCanTravel(data, shape);
  return held ? rows * (5 * shape.outputs + 2) : 0;
}

// What a round in flight carries.
uint64_t WeightsOfARound(v1::Method method, const DataSet& data, PointShape shape) {
  SettleBatch(method);
  const std::optional<double> entries = SparseEntries(method, data, shape);
  return entries ? (static_cast<uint64_t>(*entries) + 1) * shape.outputs : shape.size();
}

// How to save `excess` bytes, which is more than 0.
std::string Advice(const MemoryNeed& need, uint64_t excess) {
  const auto units = [&](uint64_t each) { return (excess + each - 1) / each; };
  if (units(need.per_round) <= need.staleness) {
    return fmt::format("; use --staleness {} or less", need.staleness - units(need.per_round));
  }
  if (units(need.per_fold) + 2 <= need.folds) {
    return fmt::format("; use --folds {} or fewer", need.folds - units(need.per_fold));
  }
  if (need.validation >= excess) {
    return fmt::format("; the rows of --validate take about {}, so use fewer or a fraction",
                       SizeText(need.validation));
  }
  if (need.total() - need.fit < excess) return "";
  return "; it would fit without --folds, --staleness and --validate";
}

}  // namespace

MemoryNeed NeedOf(const v1::JobSpec& spec, const DataSet& data, PointShape shape,
                  double validation_ratio) {
  // The points, gradients and messages of one round, and the finished model.
  uint64_t copies = 12;
  uint64_t sketches = 0;
  if (spec.method().kind() == v1::Method::AUTO) {
    copies += 2 * History::MostPairs(data, shape);
    if (spec.problem().l1() == 0 && !spec.problem().has_constraint())
      sketches = SketchPlan::MostBytes(data, shape);
  }
  // KeptRows and their ranks. They must count before they are read, so they are taken to be as
  // dense as the training rows.
  const double kept_rows =
      validation_ratio * (16 * data.totals.entries() + 32 * data.totals.rows());
  return {
      .shape = shape,
      .fit = sizeof(double) * (copies * shape.size() + HeldSlopes(spec, data, shape)) + sketches,
      .folds = spec.selection().folds(),
      // Two points for its warm starts, and a survey of as many numbers.
      .per_fold = sizeof(double) * 3 * shape.size(),
      .staleness = spec.method().staleness(),
      // Its weights, and then a gradient too.
      .per_round = sizeof(double) * 2 * WeightsOfARound(spec.method(), data, shape),
      .validation = static_cast<uint64_t>(kept_rows)};
}

absl::Status ServerMemory::Admit(const MemoryNeed& need) const {
  if (need.total() <= total_) return absl::OkStatus();
  const PointShape shape = need.shape;
  return BadInput(
      "the job is too large for the server: {} features with {} outputs are {} a copy, it needs "
      "about {} in all, and the server has {}{}",
      shape.features, shape.outputs, SizeText(shape.size() * sizeof(double)),
      SizeText(need.total()), SizeText(total_), Advice(need, need.total() - total_));
}

absl::StatusOr<ServerMemory::Share> ServerMemory::Take(
    Claimant claimant, const std::stop_token& stop,
    absl::FunctionRef<void(const std::string&)> on_wait) {
  std::unique_lock lock(mutex_);
  const auto fits = [&] { return free_ >= claimant.bytes; };
  if (claimant.bytes > total_) {
    on_wait(fmt::format("waiting for a server with {} of memory; this one has {}",
                        SizeText(claimant.bytes), SizeText(total_)));
  } else if (!fits()) {
    on_wait(fmt::format("waiting for other jobs to free {} of the server's {}",
                        SizeText(claimant.bytes), SizeText(total_)));
  }
  while (!freed_.wait_for(lock, stop, kTurnReviewPeriod, fits)) {
    if (stop.stop_requested()) return absl::CancelledError();
    AskForRoom(claimant);
  }
  free_ -= claimant.bytes;
  const auto holder = holders_.insert(holders_.end(), Holder{std::move(claimant), Clock::now()});
  return Share(nullptr, [this, holder](void*) {
    const std::scoped_lock relock(mutex_);
    free_ += holder->job.bytes;
    holders_.erase(holder);
    freed_.notify_all();
  });
}

// The largest go first, and none goes unless that makes enough room.
void ServerMemory::AskForRoom(const Claimant& claimant) const {
  std::vector<const Claimant*> elders;
  uint64_t room = free_;
  for (const Holder& holder : holders_) {
    const FloatSeconds held = Clock::now() - holder.since;
    if (!ShouldMakeWay(holder.job.served + held, claimant.served)) continue;
    elders.push_back(&holder.job);
    room += holder.job.bytes;
  }
  if (room < claimant.bytes) return;
  std::ranges::sort(elders, std::greater(), &Claimant::bytes);
  room = free_;
  for (auto elder = elders.begin(); room < claimant.bytes; ++elder) {
    (*elder)->make_way();
    room += (*elder)->bytes;
  }
}

}  // namespace talweg
