#include "server/loading/on_workers/expansion.h"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <optional>
#include <set>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/data/format.h"
#include "common/link/worker_path.h"
#include "server/loading/on_workers/inquirer.h"

namespace talweg {
namespace {

using Clock = std::chrono::steady_clock;

// Longer than it takes to notice that a worker is frozen.
constexpr std::chrono::seconds kSubmissionPatience(15);
constexpr std::chrono::milliseconds kReviewPeriod(100);
// Workers that were waiting for the server all dial it within a second.
constexpr std::chrono::seconds kGatheringTime(3);

// What the workers that have answered so far have listed.
class Union {
 public:
  static absl::StatusOr<Union> Of(std::span<const std::string> paths) {
    Union result;
    for (const std::string& path : paths) {
      ASSIGN_OR_RETURN(const std::string normal, NormalWorkerPath(path));
      result.question_.mutable_list()->add_paths(normal);
    }
    result.files_.resize(paths.size());
    return result;
  }

  const internal::Question& question() const { return question_; }
  std::vector<std::string> Paths() const {
    return {question_.list().paths().begin(), question_.list().paths().end()};
  }

  absl::Status AwaitAnswers(Inquirer& inquirer, std::optional<Instant> deadline) {
    ASSIGN_OR_RETURN(const std::vector replies, inquirer.Await(deadline));
    for (const auto& [worker, answer] : replies) {
      const absl::Status added = answer.ok() ? Add(*answer) : answer.status();
      if (!added.ok()) return inquirer.On(worker, added);
    }
    inquirer.AskNewcomers(question_);
    return absl::OkStatus();
  }

  std::optional<std::string> FirstMissing() const {
    for (size_t i = 0; i < files_.size(); ++i) {
      if (files_[i].empty()) return PathAt(i);
    }
    return std::nullopt;
  }

  // If so, more workers cannot add to it.
  bool HasOnlyFiles() const {
    for (size_t i = 0; i < files_.size(); ++i) {
      if (!files_[i].contains(PathAt(i))) return false;
    }
    return true;
  }

  std::vector<std::string> Files() const {
    std::vector<std::string> files;
    std::set<std::string> seen;
    for (size_t i = 0; i < files_.size(); ++i) {
      // A file's name may look like a pattern, and is then taken for one where the file is not.
      const bool literal = IsPattern(PathAt(i)) && files_[i].contains(PathAt(i));
      for (const std::filesystem::path& file : files_[i]) {
        if ((!literal || file == PathAt(i)) && seen.insert(file).second) files.push_back(file);
      }
    }
    return files;
  }

 private:
  const std::string& PathAt(size_t i) const { return question_.list().paths(static_cast<int>(i)); }

  absl::Status Add(const internal::Answer& answer) {
    if (answer.listings_size() != question_.list().paths_size()) return MalformedAnswer();
    for (int i = 0; i < answer.listings_size(); ++i) {
      for (const std::string& path : answer.listings(i).paths()) {
        ASSIGN_OR_RETURN(const std::string normal, NormalWorkerPath(path));
        files_[i].insert(normal);
      }
    }
    return absl::OkStatus();
  }

  internal::Question question_;
  // Paths compare step by step, which is the order of a local folder's files.
  std::vector<std::set<std::filesystem::path>> files_;
};

}  // namespace

absl::StatusOr<std::vector<std::string>> ExpandPathsNow(std::span<const std::string> paths,
                                                        Scheduler& scheduler,
                                                        const std::stop_token& stop) {
  ASSIGN_OR_RETURN(Union found, Union::Of(paths));
  RoundCounters uncounted;
  Inquirer inquirer(scheduler, uncounted, stop);
  const Clock::time_point deadline = Clock::now() + kSubmissionPatience;
  // After a restart, the workers that are back may not be all.
  const auto expects_more = [&] {
    return scheduler.expects_workers() && !scheduler.Workers().empty() && !found.HasOnlyFiles();
  };
  for (inquirer.AskNewcomers(found.question()); !inquirer.pending().empty() || expects_more();) {
    if (Clock::now() >= deadline) return found.Paths();
    RETURN_IF_ERROR(found.AwaitAnswers(inquirer, Clock::now() + kReviewPeriod));
  }
  const std::optional<std::string> missing = found.FirstMissing();
  if (!missing) return found.Files();
  if (!inquirer.workers().empty()) {
    return BadInput("no worker has {}{} below its --data-root",
                    IsPattern(*missing) ? "a file that matches " : "data at ", Printable(*missing));
  }
  const std::vector<v1::WorkerStatus> others = scheduler.Workers();
  if (others.empty() || std::ranges::any_of(others, &v1::WorkerStatus::has_data_root)) {
    return found.Paths();
  }
  return BadInput("no worker can read {}, because none was started with --data-root",
                  Printable(*missing));
}

absl::StatusOr<std::vector<std::string>> AwaitPaths(std::span<const std::string> paths,
                                                    Scheduler& scheduler, RoundCounters& counters,
                                                    const std::stop_token& stop) {
  ASSIGN_OR_RETURN(Union found, Union::Of(paths));
  Inquirer inquirer(scheduler, counters, stop);
  inquirer.AskNewcomers(found.question());
  const Instant quiet_until = Clock::now() + kUnspokenWait;
  // A folder may be spread over workers that are just joining, one after another.
  std::optional<Clock::time_point> gathered;
  while (true) {
    const std::optional<std::string> missing = found.FirstMissing();
    if (!missing && !gathered) gathered = Clock::now() + kGatheringTime;
    const bool gathering = gathered && Clock::now() < *gathered;
    if (!missing && (found.HasOnlyFiles() || (inquirer.pending().empty() && !gathering))) {
      counters.SetWaitingFor("");
      return found.Files();
    }
    const bool quiet = Clock::now() < quiet_until;
    if (missing && inquirer.pending().empty()) {
      counters.SetWaitingFor(WaitingForPath(*missing));
    } else if (!quiet) {
      counters.SetWaitingFor("waiting for the workers to list their files");
    }
    const std::optional<Instant> deadline = gathering ? gathered : std::nullopt;
    RETURN_IF_ERROR(found.AwaitAnswers(inquirer, quiet ? quiet_until : deadline));
  }
}

std::string WaitingForPath(const std::string& path) {
  return fmt::format("waiting for a worker that has {} below its --data-root", Printable(path));
}

}  // namespace talweg
