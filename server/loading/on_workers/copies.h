#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "common/link/worker_path.h"
#include "server/loading/on_workers/inquirer.h"

namespace talweg {

// Knows which workers have a job's files, and that their copies agree. A thread of its own asks
// each worker that is or becomes connected, and announces what it learns. Thread-safe.
class Copies {
 public:
  struct Entry {
    // Without a digest until some worker has the file.
    WorkerFileId id;
    uint64_t size = 0;
    // The first worker that was seen to have this content, for messages.
    std::string witness;
    // The place of an earlier entry that a link makes the same file, if one is known.
    std::optional<size_t> alias_of;
  };

  // `question` has the sections that are known, and gets the entries' paths.
  Copies(std::vector<Entry> entries, internal::Question question, Scheduler& scheduler,
         RoundCounters& counters);

  bool HasAnswered(WorkerId worker) const;
  // `entry` is a place among the entries.
  bool Has(WorkerId worker, size_t entry) const;
  std::vector<Entry> entries() const;
  // An error if some copy differs or cannot be read through.
  absl::Status Check() const;
  // A worker without room to unpack its files counts as having none.
  void NoteLackOfRoom(WorkerId worker, const absl::Status& error);
  // The last such error, if any.
  absl::Status LackOfRoom() const;

 private:
  void Watch(internal::Question question, const std::stop_token& stop);
  absl::Status Note(WorkerId worker, const std::string& name, const internal::Answer& answer);
  void MarkAliases(size_t a, size_t b);

  Scheduler& scheduler_;
  RoundCounters& counters_;
  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
  std::map<WorkerId, std::vector<bool>> held_;
  absl::Status failure_;
  absl::Status lack_of_room_;
  std::jthread thread_;
};

}  // namespace talweg
