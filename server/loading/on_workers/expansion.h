#pragma once

#include <chrono>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "server/rounds/round_counters.h"
#include "server/rounds/scheduler.h"

// Turns the paths, folders and patterns of a job into the files that they stand for on any of
// the connected workers. The files keep the order of the paths, and each is listed once.
namespace talweg {

// For a submission: BadInput if there are workers and none has one of the paths. With no workers,
// or one that takes too long to answer, it returns the paths as they are, but for their spelling.
absl::StatusOr<std::vector<std::string>> ExpandPathsNow(std::span<const std::string> paths,
                                                        Scheduler& scheduler,
                                                        const std::stop_token& stop);

// For a job that has been accepted: waits until each path is on some worker.
absl::StatusOr<std::vector<std::string>> AwaitPaths(std::span<const std::string> paths,
                                                    Scheduler& scheduler, RoundCounters& counters,
                                                    const std::stop_token& stop);

// A wait for an answer that is shorter than this is not worth a line in a job's status.
inline constexpr std::chrono::seconds kUnspokenWait(1);

// For a job's status.
std::string WaitingForPath(const std::string& path);

}  // namespace talweg
