#include "server/rounds/casualties.h"

#include <algorithm>
#include <map>

#include "common/base/status.h"

namespace talweg {
namespace {

constexpr int kDeath = 10;
constexpr int kDeathsToSuspect = 2;
constexpr int kDeathsBeforeControl = 4;
constexpr int kDeathsToConvict = 2;
constexpr double kControlFactor = 4;

}  // namespace

void Casualties::NoteAlive(uint64_t process) {
  for (Casualty& casualty : casualties_) {
    casualty.survived |= process != 0 && casualty.process == process;
  }
}

void Casualties::NoteAnswered(uint64_t round, const std::vector<uint32_t>& shards) {
  for (Casualty& casualty : casualties_) {
    if (casualty.round != round) continue;
    std::erase_if(casualty.shards,
                  [&](uint32_t shard) { return std::ranges::binary_search(shards, shard); });
  }
  std::erase_if(casualties_, [](const Casualty& casualty) { return casualty.shards.empty(); });
}

int Casualties::Worst(Trial least) const {
  std::map<std::pair<uint64_t, uint32_t>, int> losses;
  int worst = 0;
  for (const Casualty& casualty : casualties_) {
    if (casualty.trial < least) continue;
    for (const uint32_t shard : casualty.shards) {
      worst = std::max(worst, losses[{casualty.round, shard}] += casualty.survived ? 1 : kDeath);
    }
  }
  return worst;
}

bool Casualties::IsSuspect() const { return Worst(Trial::kNone) >= kDeathsToSuspect * kDeath; }

std::optional<double> Casualties::ControlSeconds() const {
  if (Worst(Trial::kAlone) < kDeathsBeforeControl * kDeath) return std::nullopt;
  return kControlFactor * std::ranges::max_element(casualties_, {}, &Casualty::seconds)->seconds;
}

absl::Status Casualties::Verdict() const {
  if (Worst(Trial::kControlled) < kDeathsToConvict * kDeath) return absl::OkStatus();
  return absl::AbortedError(fmt::format(
      "a task of this job took down every worker that ran it: {} were lost, the last of them {}; "
      "see that worker's log, and whether it ran out of memory",
      casualties_.size(), casualties_.back().name));
}

}  // namespace talweg
