#include "server/jobs/server_memory.h"

#include <algorithm>

#include "common/base/memory.h"
#include "common/base/status.h"
#include "server/methods/auto/dual_ascent.h"
#include "server/methods/auto/history.h"
#include "server/methods/auto/kinks.h"

namespace talweg {
namespace {

// Those of a round in flight, of its answer, and of the last proof.
uint64_t HeldSlopes(const v1::JobSpec& spec, const DataSet& data, PointShape shape) {
  const uint64_t rows = data.totals.rows();
  const bool travel = IsSmooth(spec.problem().loss().kind())
                          ? DualAscent::CanCarrySlopes(rows, shape)
                          : Kinks::AnchorsAtOnce(rows, shape);
  const bool held =
      spec.method().kind() == v1::Method::AUTO && travel && SlopesCanTravel(data, shape);
  return held ? 5 * rows * shape.outputs : 0;
}

}  // namespace

uint64_t ServerBytes(const v1::JobSpec& spec, const DataSet& data, PointShape shape) {
  // The points, gradients and messages of one round, and the finished model.
  uint64_t copies = 12;
  if (spec.method().kind() == v1::Method::AUTO) copies += 2 * History::MostPairs(data, shape);
  copies += 3 * spec.selection().folds();
  // A round in flight holds the whole point, or else only the weights of its batch.
  const v1::Method& method = spec.method();
  const double row_entries = data.totals.entries() / (data.totals.rows() + 1.0);
  const double rows = method.has_batch_rows() ? method.batch_rows() : 64;
  const bool all_rows = method.batch_all() || method.kind() == v1::Method::GD;
  const double in_flight =
      all_rows ? shape.size() : std::min<double>(shape.size(), rows * row_entries * shape.outputs);
  return sizeof(double) * (copies * shape.size() + HeldSlopes(spec, data, shape) +
                           static_cast<uint64_t>(2 * method.staleness() * in_flight));
}

absl::Status ServerMemory::Admit(uint64_t bytes, PointShape shape) const {
  if (bytes <= total_) return absl::OkStatus();
  return BadInput(
      "the job is too large for the server: {} features with {} outputs are {} a copy, it needs "
      "about {} in all, and the server has {}",
      shape.features, shape.outputs, SizeText(shape.size() * sizeof(double)), SizeText(bytes),
      SizeText(total_));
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
