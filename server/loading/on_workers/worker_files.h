#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "server/loading/file_access.h"
#include "server/loading/on_workers/copies.h"
#include "server/loading/on_workers/inquirer.h"
#include "server/loading/on_workers/shard_plan.h"
#include "server/rounds/reach.h"

namespace talweg {

// The files of a job with --on-workers, which the server knows only by asking. Whatever needs a
// file waits for a worker that has it, and says so in `counters`. For the job's own thread.
class WorkerFiles final : public FileAccess, public Reach {
 public:
  WorkerFiles(Scheduler& scheduler, RoundCounters& counters, std::stop_token stop);

  // Finds the files and works out their layout. A job does this once, and keeps the result.
  absl::StatusOr<internal::DataLayout> Locate(std::span<const std::string> paths,
                                              const v1::DataOptions& options);
  // Once, before the methods below. `layout` is from Locate, in this process or an earlier one.
  absl::Status Adopt(const internal::DataLayout& layout, uint32_t shards);

  absl::StatusOr<std::vector<internal::Piece>> Cut(const internal::DataLayout& layout,
                                                   uint32_t shards) override;
  absl::Status Blame(const internal::BadRows& bad_rows, const internal::DataLayout& layout,
                     std::vector<std::string>& notices) override;

  bool CanRead(WorkerId worker, uint32_t shard) const override;
  std::string Lack(uint32_t shard) const override;
  absl::Status Check() const override { return copies_->Check(); }

 private:
  using Files = std::span<const int>;
  struct Place {
    std::string path;
    size_t entry = 0;  // In `copies_`.
  };

  // Returns a Question.describe with the sections that this has brought.
  absl::StatusOr<internal::Question> DigestSharedFiles(std::span<const std::string> paths);
  // Of the workers that have been asked, but for those that fail or leave.
  absl::StatusOr<std::map<WorkerId, internal::Answer>> AwaitAnswers();
  // Inquirer::Await, with word to the user after `quiet_until`.
  absl::StatusOr<std::vector<Inquirer::Reply>> AwaitWorker(WorkerId late, Instant quiet_until);
  // Waits until every connected worker has answered and each file is on one.
  absl::StatusOr<std::vector<Copies::Entry>> AwaitCopies();
  absl::StatusOr<internal::DataLayout> Inspect(const internal::DataLayout& blank);
  // Shares `files` out among the workers that have them, and among others if those leave.
  absl::Status AskAbout(std::vector<int> files, absl::FunctionRef<internal::Question(Files)> ask,
                        absl::FunctionRef<absl::Status(Files, const internal::Answer&)> take);
  absl::StatusOr<internal::Answer> AskAboutOne(int file, const internal::Question& question);
  std::vector<int> AllFiles() const;

  Scheduler& scheduler_;
  RoundCounters& counters_;
  const std::stop_token stop_;
  Inquirer inquirer_;
  std::optional<Copies> copies_;
  std::vector<Place> places_;  // One for each file of the layout.
  std::optional<ShardPlan> plan_;
};

}  // namespace talweg
