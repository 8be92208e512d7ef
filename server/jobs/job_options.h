#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <string>

namespace talweg {

class JobStore;

using FloatSeconds = std::chrono::duration<double>;

// The default pace, at which checkpoints take about a thirtieth of the time or less.
inline bool CheckpointIsDue(FloatSeconds since_last, FloatSeconds cost) {
  return since_last >= FloatSeconds(1) && since_last >= 30 * cost;
}

// Whether a job that has had so much time gives up its turn, or its memory, to one that waits. The
// doubling keeps the switches few, and the two seconds pay for loading the shards again.
inline bool ShouldMakeWay(FloatSeconds served, FloatSeconds waiter_served) {
  return served >= 2 * waiter_served + FloatSeconds(2);
}
inline constexpr std::chrono::seconds kTurnReviewPeriod(1);

// The defaults suit a cluster that lives for one command.
struct JobOptions {
  // Without one, jobs and models stay in memory. It outlives the jobs.
  JobStore* store = nullptr;
  // Asked on the job's thread after each step.
  std::function<bool(FloatSeconds since_last, FloatSeconds cost)> checkpoint_is_due =
      CheckpointIsDue;
  // For the weights of all running jobs, and what their methods keep beside them.
  uint64_t memory = std::numeric_limits<uint64_t>::max();
  // With more jobs than this, they take turns.
  size_t most_running = 32;
  // Called when the last job has left memory, and its client has had time to fetch the model.
  std::function<void()> on_idle = [] {};
  std::function<void(const std::string&)> inform = [](const std::string&) {};
  std::function<void(const std::string&)> warn = [](const std::string&) {};
};

}  // namespace talweg
