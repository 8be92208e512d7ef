#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "server/rounds/round_counters.h"
#include "server/rounds/scheduler.h"
#include "talweg/internal/inquiry.pb.h"

namespace talweg {

// Puts questions to the workers that have a --data-root, one at a time to each. For one thread.
class Inquirer {
 public:
  struct Reply {
    WorkerId worker;
    absl::StatusOr<internal::Answer> answer;
  };

  // The bytes that travel are added to `counters`.
  Inquirer(Scheduler& scheduler, RoundCounters& counters, std::stop_token stop);
  // The workers abandon what they have not answered.
  ~Inquirer();

  // As of the last Refresh or Await.
  const Scheduler::Members& workers() const { return workers_; }
  void Refresh();
  // For messages about one of workers().
  std::string NameOf(WorkerId worker) const;
  // The same error, saying where it arose.
  absl::Status On(WorkerId worker, const absl::Status& error) const;

  void Ask(WorkerId worker, const internal::Question& question);
  // Asks those of workers() that have never been asked anything.
  void AskNewcomers(const internal::Question& question);
  // The workers that have neither answered nor left.
  const std::map<WorkerId, uint64_t>& pending() const { return pending_; }

  // Waits until a worker answers, joins or leaves, a change is announced, or the deadline passes.
  // The replies are from workers(). Cancelled once `stop` is requested.
  absl::StatusOr<std::vector<Reply>> Await(std::optional<Instant> deadline = std::nullopt);

 private:
  void Send(WorkerId worker, internal::Order order);

  Scheduler& scheduler_;
  RoundCounters& counters_;
  const std::string name_;
  const std::shared_ptr<Mailbox> mailbox_ = std::make_shared<Mailbox>();
  const std::stop_token stop_;
  const std::stop_callback<std::function<void()>> on_stop_;
  Scheduler::Members workers_;
  std::set<WorkerId> asked_;
  std::map<WorkerId, uint64_t> pending_;  // With the number of the question.
  uint64_t questions_ = 0;
};

inline absl::Status MalformedAnswer() {
  return absl::InternalError("a worker sent a malformed answer about its files");
}

}  // namespace talweg
