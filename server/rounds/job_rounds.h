#pragma once

#include <deque>
#include <functional>
#include <stop_token>
#include <string>

#include "common/link/sum_tree.h"
#include "server/rounds/answer_check.h"
#include "server/rounds/casualties.h"
#include "server/rounds/crew.h"
#include "server/rounds/pace.h"
#include "server/rounds/rounds.h"
#include "server/rounds/stragglers.h"
#include "server/rounds/trials.h"

namespace talweg {

// One job's rounds on the scheduler's workers, run by the job's own thread.
//
// Tasks are pure, so the part of a worker that has left or is overdue simply goes to another, and
// the first whole answer counts.
class JobRounds final : public Rounds {
 public:
  // `job` is unique among all the JobRounds of the scheduler, past and present. Once `stop` is
  // set, Finish returns Cancelled. `reach`, if any, outlives this object.
  JobRounds(Scheduler& scheduler, std::string job, uint32_t shards, RoundCounters& counters,
            std::stop_token stop, const Reach* reach = nullptr);
  ~JobRounds() override;

  // Returns once a worker is connected.
  absl::Status AwaitWorkers();

  void Start(std::shared_ptr<const internal::Task> task,
             std::vector<internal::ShardInput> inputs) override;
  absl::StatusOr<RoundResult> Finish() override;
  uint32_t shards() const override { return crew_.shards(); }
  double WorkerMemory() const override { return crew_.GreatestMemory(); }

 private:
  struct Round {
    Round(uint64_t number, uint32_t shards) : number(number), tree(shards) {}

    // The position of a shard among the inputs.
    size_t PlaceOf(uint32_t shard) const;
    // Whether an answer to this errand would still count. Its sums cannot be taken apart.
    bool Needs(const Errand& errand) const;

    uint64_t number;
    std::shared_ptr<const internal::Task> task;
    size_t stages = 0;  // The set-up tasks that come before it.
    // These three go together.
    std::vector<internal::ShardInput> inputs;
    std::vector<bool> answered;
    std::vector<internal::ShardOutput> outputs;
    size_t unanswered = 0;
    bool contested = false;  // Some part may be with two workers.
    std::vector<Timing> timings;
    SumTree tree;
  };
  using Orders = std::map<WorkerId, internal::Order>;

  // Null unless it is in flight.
  Round* FindRound(uint64_t number);

  // If anything has changed, moves shards and sends what nobody is working on.
  absl::Status Replan();
  void Mourn(const Hand& hand);
  // The parts of a round that no usable worker is working on.
  Orders Unassigned(const Round& round);
  void Ask(Round& round, Orders orders);
  void AskAsSuspect();

  absl::Status Accept(Mailbox::Letter& letter);
  absl::Status AcceptFailure(Hand& hand, const internal::Report& report);
  absl::Status Count(Round& round, const Hand& hand, const Errand& errand,
                     internal::Report& report);

  // Looks for workers that are overdue, or whose time as a slow one is over.
  void Review(Instant now);
  void Log(const Hand& hand, const std::string& event) const;

  Scheduler& scheduler_;
  std::string job_;
  RoundCounters& counters_;
  std::shared_ptr<Mailbox> mailbox_ = std::make_shared<Mailbox>();
  std::stop_token stop_;
  std::stop_callback<std::function<void()>> on_stop_;

  Crew crew_;
  Pace pace_;
  Stragglers stragglers_;
  AnswerCheck check_;
  Casualties casualties_;
  Trials trials_;
  bool changed_ = true;
  Instant next_review_;

  uint64_t last_round_ = 0;
  std::deque<Round> in_flight_;
  absl::Status failure_;  // Of a Start, for Finish to return.
};

}  // namespace talweg
