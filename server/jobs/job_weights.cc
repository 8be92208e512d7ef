#include "server/jobs/job_weights.h"

#include <mutex>
#include <utility>

#include "absl/strings/ascii.h"
#include "common/base/status.h"
#include "common/job/state.h"

namespace talweg {

using Request = v1::GetModelRequest;

absl::Status LacksIterate(const v1::JobStatus& status, JobStore::Iterate iterate) {
  return absl::FailedPreconditionError(
      fmt::format("job {} has no {}{}: its state is {}", status.job(),
                  iterate == Request::RESULT ? "model" : "weights", HasEnded(status) ? "" : " yet",
                  absl::AsciiStrToLower(v1::JobStatus::State_Name(status.state()))));
}

void JobWeights::Show(std::shared_ptr<const ModelForm> form, const Training& training,
                      v1::Method options) {
  const std::scoped_lock lock(mutex_);
  form_ = std::move(form);
  training_ = &training;
  options_ = std::move(options);
  average_ = std::vector<double>();
  last_ = std::vector<double>();
}

void JobWeights::Keep(std::vector<double> result) {
  const std::scoped_lock lock(mutex_);
  result_ = std::move(result);
  options_ = training_->options();
  penalty_ = training_->penalty();
  // Both iterates of `auto` are its result.
  if (result_.empty() || options_.kind() != v1::Method::AUTO) {
    average_ = training_->Read(/*last=*/false).point;
    last_ = training_->Read(/*last=*/true).point;
  }
  if (average_ == result_) average_ = std::vector<double>();
  if (last_ == result_) last_ = std::vector<double>();
  training_ = nullptr;
}

void JobWeights::Withdraw() {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(training_, nullptr) != nullptr) form_.reset();
}

absl::StatusOr<v1::Model> JobWeights::Model(JobStore::Iterate iterate,
                                            const v1::JobStatus& status) const {
  const std::shared_lock lock(mutex_);
  const bool wants_result = iterate == Request::RESULT;
  if (wants_result ? status.state() != v1::JobStatus::SUCCEEDED : !form_) {
    return LacksIterate(status, iterate);
  }
  const bool wants_last = iterate == Request::LAST;
  const std::vector<double>& kept = wants_last ? last_ : average_;
  std::span<const double> point = wants_result || kept.empty() ? result_ : kept;
  Training::Iterate live{.penalty = penalty_};
  if (training_ != nullptr) {
    live = training_->Read(wants_last);
    point = live.point;
  }
  ASSIGN_OR_RETURN(v1::Model model, form_->Fill(point));
  if (live.penalty.l2) model.mutable_problem()->set_l2(*live.penalty.l2);
  if (live.penalty.l1) model.mutable_problem()->set_l1(*live.penalty.l1);
  *model.mutable_method() = options_;
  *model.mutable_status() = status;
  return model;
}

absl::Status JobWeights::Store(JobStore& store, internal::JobState& state) const {
  state.clear_same_as_result();
  for (const JobStore::Iterate iterate : {Request::RESULT, Request::AVERAGE, Request::LAST}) {
    const bool same = iterate == Request::AVERAGE ? average_.empty() : last_.empty();
    if (iterate != Request::RESULT && same && !result_.empty()) {
      state.add_same_as_result(iterate);
    } else if (absl::StatusOr model = Model(iterate, state.status()); model.ok()) {
      RETURN_IF_ERROR(store.WriteModel(state.status().job(), iterate, *std::move(model)));
    }
  }
  return absl::OkStatus();
}

}  // namespace talweg
