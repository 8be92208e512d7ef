#pragma once

#include <chrono>
#include <istream>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "server/jobs/job_board.h"
#include "server/jobs/job_options.h"
#include "server/selection/training.h"

namespace talweg {

// A sound checkpoint, read as far as the training's state.
struct Checkpoint {
  internal::CheckpointHeader header;
  std::unique_ptr<std::istream> training;
};

// Writes and finds the checkpoints of one job, on that job's thread. Without a store there are
// none.
class Checkpoints {
 public:
  // The references outlive it.
  Checkpoints(std::string job, JobBoard& board, const JobOptions& options)
      : job_(std::move(job)), board_(board), options_(options) {}

  // The newest that is sound. Newer ones are dropped.
  absl::StatusOr<std::optional<Checkpoint>> Latest(const std::stop_token& stop) const;
  // For when the newest could not be used. Only DataLoss drops it. Unavailable waits a while for
  // the next try, since failing the job would drop them all. Any other cause is returned.
  absl::Status Recover(const absl::Status& cause, const std::stop_token& stop) const;

  // Describes the training that is about to start. Its state has up to about `bytes`.
  void Begin(const internal::DataLayout& layout, const internal::Bind& bind, bool rounded,
             uint64_t bytes);
  // `training` is new. An error is for Recover.
  absl::Status Restore(const Checkpoint& checkpoint, Training& training) const;

  bool IsDue() const;
  // A failure harms nothing but the protection, so it is only a warning. Returns false then.
  bool Write(const Training& training);

 private:
  using Clock = std::chrono::steady_clock;

  absl::StatusOr<Checkpoint> OpenNewest() const;

  const std::string job_;
  JobBoard& board_;
  const JobOptions& options_;
  internal::CheckpointHeader header_;
  Clock::time_point last_;
  FloatSeconds least_cost_{};
  FloatSeconds last_cost_{};
  bool failing_ = false;
};

}  // namespace talweg
