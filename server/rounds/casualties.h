#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace talweg {

// The workers that were lost with a part of a round which is still unanswered.
//
// Workers die for many reasons, and jobs share them. So a shard that has cost two workers only
// makes its job a suspect, which is then tried alone, on one worker at a time. Only losses in such
// trials convict it. A worker whose process comes back was merely cut off, and counts for a tenth.
class Casualties {
 public:
  struct Casualty {
    std::string name;
    uint64_t process = 0;  // As in Hello. 0 is unknown.
    uint64_t round = 0;
    std::vector<uint32_t> shards;
    bool in_trial = false;
    bool survived = false;
  };

  void Add(Casualty casualty) { casualties_.push_back(std::move(casualty)); }
  void NoteAlive(uint64_t process);
  // `shards` ascend.
  void NoteAnswered(uint64_t round, const std::vector<uint32_t>& shards);

  bool empty() const { return casualties_.empty(); }
  bool IsSuspect() const;
  // An error if the job is convicted.
  absl::Status Verdict() const;

 private:
  // The losses of the shard that has most, in tenths of a death.
  int Worst(bool only_in_trial) const;

  std::vector<Casualty> casualties_;
};

}  // namespace talweg
