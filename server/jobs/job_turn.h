#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "server/jobs/checkpoints.h"
#include "server/jobs/job_board.h"
#include "server/jobs/job_inputs.h"
#include "server/jobs/job_tools.h"
#include "server/jobs/job_weights.h"
#include "server/jobs/server_memory.h"
#include "server/loading/file_access.h"

namespace talweg {

// One stretch of work on a job: it loads the rows, takes up the last checkpoint, and solves.
class JobTurn {
 public:
  // What lasts from turn to turn. All of it outlives this one.
  struct Context {
    const std::string& job;
    internal::JobRecord& record;
    JobBoard& board;
    JobWeights& weights;
    JobTools tools;
    // Counts the loads, each of which needs a name of its own.
    int& loads;
    // Asks for a checkpoint and the turn's end. Cleared if no checkpoint can be written.
    std::atomic<bool>& pause;
    // Job::MakeWay, for the jobs that need this one's memory.
    std::function<void()> make_way;
  };

  JobTurn(const Context& context, JobInputs inputs, std::stop_token stop);

  // True if the job is solved, and false if it has paused.
  absl::StatusOr<bool> Run();

 private:
  enum class End { kSolved, kPaused, kNeedsExactValues, kBadCheckpoint };

  absl::Status OpenFiles();
  absl::StatusOr<End> Attempt(bool may_round, const std::optional<Checkpoint>& checkpoint);
  void Rewind(const std::optional<Checkpoint>& checkpoint);
  absl::StatusOr<ServerMemory::Share> TakeMemory(uint64_t bytes);
  absl::Status Resume(const Checkpoint& checkpoint, Training& training);
  Training::Hooks Hooks(const ModelForm& form);
  absl::StatusOr<End> Solve(Training& training);
  absl::Status Conclude(Training& training, bool late);

  const Context context_;
  const v1::JobSpec& spec_;
  const internal::DataLayout& layout_;
  JobBoard& board_;
  const JobInputs inputs_;
  const std::stop_token stop_;
  Checkpoints checkpoints_;
  std::unique_ptr<FileAccess> files_;
  const Reach* reach_ = nullptr;  // Null if every worker can read the files.
  std::vector<double> result_;
};

}  // namespace talweg
