#include "server/loading/on_workers/shared_files.h"

#include <string_view>
#include <utility>
#include <vector>

namespace talweg {

absl::StatusOr<std::map<WorkerId, internal::Question>> ShareOutReading(
    std::span<const std::string> paths, const std::map<WorkerId, internal::Answer>& stamps) {
  for (const auto& [worker, answer] : stamps) {
    if (std::cmp_not_equal(answer.stamps_size(), paths.size())) return MalformedAnswer();
  }
  std::map<WorkerId, internal::Question> questions;
  for (size_t p = 0; p < paths.size(); ++p) {
    std::map<std::string_view, std::vector<WorkerId>> holders;
    for (const auto& [worker, answer] : stamps) {
      holders[answer.stamps(static_cast<int>(p))].push_back(worker);
    }
    for (const auto& [stamp, workers] : holders) {
      if (stamp.empty() || workers.size() == 1) continue;
      // Most files have only a first section, so that turn goes round.
      for (size_t turn = 0; turn < workers.size(); ++turn) {
        const WorkerId worker = workers[(p + turn) % workers.size()];
        internal::Question::Share& share = *questions[worker].mutable_digest()->add_shares();
        share.set_path(paths[p]);
        share.set_turn(turn);
        share.set_turns(workers.size());
      }
    }
  }
  return questions;
}

}  // namespace talweg
