#pragma once

#include <optional>
#include <utility>

#include "server/rounds/rounds.h"

namespace talweg {

// Rounds on a fixed set of rows, which survey their columns only once however many fits ask.
class SurveyCache final : public Rounds {
 public:
  explicit SurveyCache(Rounds& rounds) : rounds_(rounds) {}

  // A survey is never in flight beside another round.
  void Start(std::shared_ptr<const internal::Task> task,
             std::vector<internal::ShardInput> inputs) override {
    surveying_ = task->has_survey() && task->survey().ByteSizeLong() == 0;
    if (!surveying_ || !survey_) rounds_.Start(std::move(task), std::move(inputs));
  }

  absl::StatusOr<RoundResult> Finish() override {
    if (!surveying_) return rounds_.Finish();
    if (!survey_) survey_ = rounds_.Finish();
    return *survey_;
  }

  uint32_t shards() const override { return rounds_.shards(); }

 private:
  Rounds& rounds_;
  bool surveying_ = false;
  std::optional<absl::StatusOr<RoundResult>> survey_;
};

}  // namespace talweg
