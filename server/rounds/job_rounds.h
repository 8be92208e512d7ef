#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <set>
#include <stop_token>
#include <string>

#include "common/link/sum_tree.h"
#include "server/rounds/reach.h"
#include "server/rounds/rounds.h"
#include "server/rounds/scheduler.h"

namespace talweg {

// What other threads may read while rounds run.
class RoundCounters {
 public:
  // Empty unless the job lacks a worker.
  std::string WaitingFor() const {
    const std::scoped_lock lock(mutex_);
    return waiting_for_;
  }
  void SetWaitingFor(std::string what) {
    const std::scoped_lock lock(mutex_);
    waiting_for_ = std::move(what);
  }

  std::atomic<uint64_t> rounds = 0;
  std::atomic<uint64_t> bytes = 0;
  std::atomic<uint64_t> loaded_bytes = 0;
  std::atomic<uint64_t> parsed_bytes = 0;

 private:
  mutable std::mutex mutex_;
  std::string waiting_for_;
};

// One job's rounds on the scheduler's workers, run by the job's own thread.
//
// Tasks are pure, so when a worker leaves, its unanswered part of a round simply goes to another,
// which first repeats the set-up tasks for those shards: Load, Bind, Split and the latest Focus.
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
  uint32_t shards() const override { return owners_.size(); }

 private:
  struct Round {
    Round(uint64_t number, uint32_t shards) : number(number), tree(shards) {}

    uint64_t number;
    std::shared_ptr<const internal::Task> task;
    size_t setup_needed = 0;
    // These three go together.
    std::vector<internal::ShardInput> inputs;
    std::vector<WorkerId> asked;
    std::vector<internal::ShardOutput> outputs;
    size_t unanswered = 0;
    SumTree tree;
  };

  // Moves shards if the workers have changed.
  void Place();
  // Sends the parts of a round that no connected worker is working on.
  void Ask(Round& round);
  void CatchUp(WorkerId worker, const internal::Order& order, size_t setup_needed);
  void Send(WorkerId worker, internal::Order order, std::shared_ptr<const internal::Task> task);
  absl::Status Accept(Mailbox::Letter& letter);

  Scheduler& scheduler_;
  std::string job_;
  RoundCounters& counters_;
  const Reach* reach_;
  std::shared_ptr<Mailbox> mailbox_ = std::make_shared<Mailbox>();
  std::stop_token stop_;
  std::stop_callback<std::function<void()>> on_stop_;

  uint64_t epoch_ = 0;
  Scheduler::Members members_;
  std::set<WorkerId> involved_;
  std::vector<WorkerId> owners_;
  std::vector<std::shared_ptr<const internal::Task>> setup_;
  std::vector<size_t> setup_sent_;  // To each shard's owner.
  uint64_t last_round_ = 0;
  std::deque<Round> in_flight_;
};

}  // namespace talweg
