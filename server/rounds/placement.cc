#include "server/rounds/placement.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace talweg {

std::vector<WorkerId> PlaceShards(std::vector<WorkerId> owners,
                                  std::span<const v1::WorkerStatus> workers) {
  std::map<WorkerId, size_t> held;
  for (const WorkerId owner : owners) ++held[owner];

  // Each shard goes where a round would end soonest. Ties go to who holds it, then to the idle.
  std::map<WorkerId, size_t> quota;
  const auto rank = [&](const v1::WorkerStatus& worker) {
    const size_t count = quota[worker.worker()];
    const double load = static_cast<double>(count) / worker.threads();
    return std::tuple(count / worker.threads(), load, count >= held[worker.worker()],
                      worker.shards());
  };
  for (size_t i = 0; i < owners.size() && !workers.empty(); ++i) {
    ++quota[std::ranges::min_element(workers, {}, rank)->worker()];
  }

  for (WorkerId& owner : owners) {
    if (quota[owner] == 0) {
      owner = kNobody;
    } else {
      --quota[owner];
    }
  }
  auto next = owners.begin();
  for (const auto& [worker, count] : quota) {
    for (size_t i = 0; i < count; ++i) *(next = std::find(next, owners.end(), kNobody)) = worker;
  }
  return owners;
}

}  // namespace talweg
