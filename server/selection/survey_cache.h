#pragma once

#include <optional>
#include <utility>

#include "common/base/status.h"
#include "server/rounds/rounds.h"

namespace talweg {

// Rounds on a fixed set of rows, which survey their columns only once however many fits ask.
class SurveyCache final : public Rounds {
 public:
  explicit SurveyCache(Rounds& rounds) : rounds_(rounds) {}

  // A survey is never in flight beside another round.
  void Start(std::shared_ptr<const internal::Task> task,
             std::vector<internal::ShardInput> inputs) override {
    surveying_ = task->has_survey() && task->survey().shifts().empty() && task->columns().empty();
    if (!surveying_ || !survey_) rounds_.Start(std::move(task), std::move(inputs));
  }

  absl::StatusOr<RoundResult> Finish() override {
    if (!surveying_) return rounds_.Finish();
    if (!survey_) {
      ASSIGN_OR_RETURN(RoundResult result, rounds_.Finish());
      survey_ = std::move(result.sum);
    }
    return RoundResult{.sum = *survey_};
  }

  uint32_t shards() const override { return rounds_.shards(); }
  double WorkerMemory() const override { return rounds_.WorkerMemory(); }

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(survey_);
  }

 private:
  Rounds& rounds_;
  bool surveying_ = false;
  std::optional<internal::Sum> survey_;
};

}  // namespace talweg
