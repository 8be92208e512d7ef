#include "server/rounds/pace.h"

#include <algorithm>

namespace talweg {
namespace {

// How long the typical worker would take if it and the other `helpers` shared `part` among them.
double SecondsWithout(const Timing& part, const Timing& typical, size_t helpers) {
  return typical.seconds * (1 + std::max(part.work / helpers, part.largest) / typical.work);
}

}  // namespace

void Pace::Weigh(std::span<const internal::ShardOutput> outputs) {
  double total = 0;
  for (const internal::ShardOutput& output : outputs) {
    total += work_[output.shard()] = 1.0 + output.summary().rows() + output.summary().entries();
  }
  for (double& work : work_) work *= work_.size() / total;
}

Timing Pace::Size(std::span<const uint32_t> shards) const {
  Timing part;
  for (const uint32_t shard : shards) {
    part.work += work_[shard];
    part.largest = std::max(part.largest, work_[shard]);
  }
  return part;
}

Timing Pace::Measure(WorkerId worker, std::span<const uint32_t> shards, double seconds) {
  Timing part = Size(shards);
  part.worker = worker;
  part.seconds = seconds;
  longest_ = std::max(longest_, seconds);
  return part;
}

double Pace::LoadSeconds(const Timing& part) const {
  constexpr double kBytesPerSecond = 50e6;  // Fetching and parsing, on a modest worker.
  return part.work * shard_bytes_ / kBytesPerSecond;
}

double Pace::Patience(std::span<const uint32_t> shards, std::span<const Timing> done,
                      bool setup) const {
  const Timing part = Size(shards);
  // Others may have found their shards cached, which says nothing of the time to parse them.
  const double loading = LoadSeconds(part) * (setup ? 10 : 1);
  return 2 + loading + 3 * SecondsWithout(part, Typical(done), done.size());
}

double Pace::BlindPatience(std::span<const uint32_t> shards, size_t busy) const {
  return 10 * (Tolerance(Size(shards)) + longest_) * busy * busy;
}

Timing Pace::Typical(std::span<const Timing> done) {
  std::vector<Timing> sorted(done.begin(), done.end());
  const auto median = sorted.begin() + (sorted.size() - 1) / 2;
  std::ranges::nth_element(sorted, median, {}, &Timing::seconds);
  return *median;
}

// This is Page's CUSUM. Against twice the time without the worker, jitter drains the lag.
bool Pace::Lags(const Timing& part, const Timing& typical, size_t parts, double& lag) const {
  constexpr int kFewestRounds = 8;
  const double loss = part.seconds - 2 * SecondsWithout(part, typical, parts - 1);
  lag = std::max(0.0, lag + std::min(loss, Tolerance(part) / kFewestRounds));
  return lag >= Tolerance(part);
}

}  // namespace talweg
