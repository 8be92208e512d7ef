#pragma once

#include <memory>
#include <shared_mutex>
#include <vector>

#include "server/jobs/job_store.h"
#include "server/jobs/model_form.h"
#include "server/selection/training.h"

namespace talweg {

// Says that a job with this status does not have the iterate.
absl::Status LacksIterate(const v1::JobStatus& status, JobStore::Iterate iterate);

// A job's models: those of its training while that lives, and then the ones that it left.
// The job's thread writes, and any thread reads.
class JobWeights {
 public:
  // Readers see `training` until Keep or Withdraw.
  void Show(std::shared_ptr<const ModelForm> form, const Training& training, v1::Method options);
  // Takes the training's last iterates. `result` is empty unless it has finished.
  void Keep(std::vector<double> result);
  // Lets go of a training that was not kept, as when memory has run out.
  void Withdraw();

  absl::StatusOr<v1::Model> Model(JobStore::Iterate iterate, const v1::JobStatus& status) const;
  // Writes the models that there are, and notes in `state` which are the same.
  absl::Status Store(JobStore& store, internal::JobState& state) const;

 private:
  // Readers share it, so that the training does not go away under them.
  mutable std::shared_mutex mutex_;
  std::shared_ptr<const ModelForm> form_;
  v1::Method options_;
  const Training* training_ = nullptr;
  Penalty penalty_;
  std::vector<double> result_;
  // Kept only where they differ from the result.
  std::vector<double> average_;
  std::vector<double> last_;
};

}  // namespace talweg
