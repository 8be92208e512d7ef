#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/rounds/reach.h"
#include "server/rounds/round_counters.h"
#include "server/rounds/scheduler.h"
#include "server/rounds/shard_columns.h"

namespace talweg {

// Whether later tasks depend on this one having run on their shards.
bool IsSetup(const internal::Task& task);

// An order that has not been answered yet.
struct Errand {
  uint64_t ticket = 0;            // Order.round, which counts a job's orders to one worker.
  uint64_t round = 0;             // 0 if it only repeats a set-up task.
  std::optional<uint64_t> loads;  // Order.data
  std::vector<uint32_t> shards;
  Instant sent;
  bool names_columns = false;  // Under the latest Bind.
};

// A worker, as one job sees it.
struct Hand {
  WorkerId id() const { return member.status.worker(); }
  // For messages.
  std::string Name() const;
  bool usable() const { return !stuck && refusal.ok(); }
  // When it could begin with an errand, or last showed progress with it.
  Instant Began(const Errand& errand) const { return std::max(errand.sent, heard); }

  Scheduler::Member member;
  // For each shard: how many of the set-up tasks it has been sent, and what Applicant says.
  std::vector<uint8_t> stages;
  std::vector<bool> readable;
  std::vector<bool> cached;

  std::deque<Errand> errands;
  uint64_t last_ticket = 0;
  size_t catching_up = 0;  // Errands without a round.
  Instant met;
  Instant heard;

  // See Pace.
  double lag = 0;
  std::optional<Instant> slow_until;
  bool was_slow = false;
  // An errand is overdue. It is sent nothing more until it answers.
  bool stuck = false;
  // Why it cannot do this job, though another worker might.
  absl::Status refusal;
};

// A job's workers, and which of them holds which shard.
//
// Each shard has a target, where PlaceShards wants it, and an owner, who is asked about it. They
// differ while the target repeats the set-up tasks (Load, Bind, Split and the latest Focus) and
// another worker can answer meanwhile.
class Crew {
 public:
  Crew(Scheduler& scheduler, std::string job, uint32_t shards, RoundCounters& counters,
       const Reach* reach);
  // Has the workers forget the job.
  ~Crew();
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  std::map<WorkerId, Hand>& hands() { return hands_; }
  // kNobody if the shard has to wait.
  WorkerId owner(uint32_t shard) const { return owners_[shard]; }
  uint32_t shards() const { return owners_.size(); }
  double shard_bytes() const { return shard_bytes_; }
  // Infinite if a hand has no limit, or there is none.
  double GreatestMemory() const;
  // The job waits for workers that may have its shards cached.
  bool is_expectant() const { return expectant_; }

  bool IsOutdated() const { return epoch_ != scheduler_.epoch(); }
  // Catches up with the scheduler's members, and returns those that have left.
  std::vector<Hand> Muster();
  // Chooses targets and owners, and tells the counters what is lacking.
  absl::Status Place();
  // Has the targets repeat the set-up tasks. No such task may be in flight.
  void WarmUp();

  // Notes a round's task, and returns how many set-up tasks must come before it.
  size_t Prepare(const std::shared_ptr<const internal::Task>& task);
  // Sends a part of a round, after those of the first `stages` set-up tasks that the hand lacks.
  void Ask(Hand& hand, uint64_t round, size_t stages, internal::Order order,
           std::shared_ptr<const internal::Task> task);
  // Takes the errand that has been answered. Nothing if it had been answered before.
  std::optional<Errand> Discharge(Hand& hand, uint64_t ticket);
  // Takes the columns that the answer to a Bind names. False if they are malformed.
  [[nodiscard]] bool NoteColumns(const Errand& errand, internal::Report& report);
  void Dismiss(Hand& hand, absl::Status refusal);

 private:
  void ForgetShards(const internal::Load& load);
  void ResetColumns(const internal::Task& task);
  bool ShouldExpectHolders() const;
  WorkerId ChooseOwner(uint32_t shard) const;
  void SetOwners(std::vector<WorkerId> owners);
  void ReleaseSpares();
  // What a shard without an owner waits for, or why it would wait in vain.
  absl::StatusOr<std::string> Lack(uint32_t shard) const;
  void CatchUp(Hand& hand, std::span<const uint32_t> shards, size_t stages);
  void SendErrand(Hand& hand, Errand errand, internal::Order order,
                  std::shared_ptr<const internal::Task> task);
  void Send(Hand& hand, Dispatch dispatch);
  void SendEnd(Hand& hand);

  Scheduler& scheduler_;
  std::string job_;
  RoundCounters& counters_;
  const Reach* reach_;

  uint64_t epoch_ = 0;
  std::map<WorkerId, Hand> hands_;
  std::vector<WorkerId> targets_;
  std::vector<WorkerId> owners_;
  bool expectant_ = false;

  std::vector<std::shared_ptr<const internal::Task>> setup_;
  uint64_t data_ = 0;
  double shard_bytes_ = 0;
  ShardColumns columns_;
};

}  // namespace talweg
