#pragma once

#include <deque>
#include <mutex>
#include <vector>

#include "common/math/dense_descent.h"
#include "common/math/lazy_descent.h"
#include "server/methods/classical/batches.h"

namespace talweg {

// Takes a classical method's steps through rounds. Depending on the job, a round carries
//   - the whole point, for all rows, or for a batch with more entries than there are features;
//   - only the weights of the batch's entries, which the round before it has named; or
//   - the whole state, from which each shard takes local steps.
class Stepper {
 public:
  // `options` has its step size. `descent` is new, and moves to the context's start. `mutex` is
  // held whenever `descent` changes.
  Stepper(const v1::Method& options, const MethodContext& context, Descent& descent,
          std::mutex& mutex);

  // Takes one step, or one round of local steps, on the way to step `until`. With staleness it
  // leaves rounds in flight, but none past `until`.
  absl::Status Advance(uint64_t until);

  // Guarded by the mutex.
  uint64_t taken() const { return taken_; }
  uint64_t started() const { return started_; }

  // With the descent. After loading, the next Advance starts the rounds in flight again.
  template <class Archive>
  void Serialize(Archive& archive) {
    archive(taken_, started_, columns_, in_flight_);
    if (auto* lazy = dynamic_cast<LazyDescent*>(&descent_)) {
      archive(*lazy);
    } else {
      archive(dynamic_cast<DenseDescent&>(descent_));
    }
    if constexpr (Archive::is_loading::value) must_resend_ = true;
  }

 private:
  // The columns of a batch's entries, for each shard that has any of its rows.
  using Columns = std::vector<internal::ShardOutput>;
  struct Round {
    std::shared_ptr<const internal::Task> task;
    std::vector<internal::ShardInput> inputs;

    template <class Archive>
    void Serialize(Archive& archive) {
      archive(task, inputs);
    }
  };

  void StartRound(Round round);
  absl::StatusOr<RoundResult> FinishRound();
  absl::Status AdvanceLocally(uint64_t until);
  void StartDense(uint64_t step);
  absl::Status FinishDense();
  absl::Status NameFirstColumns();
  void StartSparse(uint64_t step);
  absl::Status FinishSparse();
  std::shared_ptr<internal::Task> BatchTask(uint64_t step) const;

  v1::Method options_;
  MethodContext context_;
  Descent& descent_;
  std::mutex& mutex_;
  Batches batches_;
  uint64_t window_;
  bool sparse_;
  uint64_t taken_ = 0;
  uint64_t started_ = 0;
  std::deque<Columns> columns_;  // For the steps after `taken_`.
  // Kept only with staleness, where they stem from iterates that are gone.
  std::deque<Round> in_flight_;
  bool must_resend_ = false;
  SparseGradient gradient_;
};

}  // namespace talweg
