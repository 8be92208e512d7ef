#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/methods/method.h"

// The rounds that hold rows out of a job's data, and measure a model on them.
namespace talweg {

// Deals the rows into the folds, or into the fraction (part 0) and the rest. A class that would be
// held out whole is never held out, and a notice says so.
absl::Status SplitRows(const v1::Selection& selection, const internal::Bind& bind,
                       const MethodContext& context, std::vector<std::string>& notices);

// `bind`, if not null, replaces the one that the workers have.
absl::Status HoldOut(std::optional<uint32_t> part, const internal::Bind* bind, Rounds& rounds);

// The rows that are not held out at present. `context` has the whole data.
absl::StatusOr<DataSet> DescribeFittedRows(const internal::Bind& bind,
                                           const MethodContext& context);

// As much of a DataSet as DescribeFittedRows fills in.
template <class Archive>
void Serialize(Archive& archive, DataSet& fitted) {
  archive(fitted.shard_rows, fitted.totals, fitted.labels, fitted.column_rows);
}

// The metrics of `eval`, over the held-out rows of one or more folds.
class HeldOutScore {
 public:
  // Applies a point to the rows that are held out at present.
  absl::Status Add(std::span<const double> point, const MethodContext& context);
  void WriteMetrics(v1::Loss::Kind loss, v1::Validation::Candidate& candidate) const;

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(total_, weighted_auc_, auc_weight_);
  }

 private:
  internal::Sum total_;
  // Scores of different models do not rank against each other, so the AUC is a mean over folds.
  double weighted_auc_ = 0;
  double auc_weight_ = 0;
};

void AddMetric(const std::string& name, std::optional<double> value,
               v1::Validation::Candidate& candidate);

}  // namespace talweg
