#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace talweg {

// The workers that were lost with a part of a round which is still unanswered.
//
// Workers die for many reasons, and jobs share them. So a shard that has cost two workers only
// makes its job a suspect, which is then tried alone, on one worker at a time. Only losses in such
// trials convict it. A worker whose process comes back was merely cut off, and counts for a tenth.
//
// Something else may be killing workers faster than the round can end. So the last trials have a
// control: their worker must first live, without the task, for much longer than any lived with it.
class Casualties {
 public:
  enum class Trial { kNone, kAlone, kControlled };

  struct Casualty {
    std::string name;
    uint64_t process = 0;  // As in Hello. 0 is unknown.
    uint64_t round = 0;
    std::vector<uint32_t> shards;
    double seconds = 0;  // From the order to the loss.
    Trial trial = Trial::kNone;
    bool survived = false;
  };

  void Add(Casualty casualty) { casualties_.push_back(std::move(casualty)); }
  void NoteAlive(uint64_t process);
  // `shards` ascend.
  void NoteAnswered(uint64_t round, const std::vector<uint32_t>& shards);

  bool empty() const { return casualties_.empty(); }
  bool IsSuspect() const;
  // How long a worker must have been connected before it is given the next trial.
  std::optional<double> ControlSeconds() const;
  // An error if the job is convicted.
  absl::Status Verdict() const;

 private:
  // The losses of the shard that has most, in tenths of a death.
  int Worst(Trial least) const;

  std::vector<Casualty> casualties_;
};

}  // namespace talweg
