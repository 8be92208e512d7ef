#pragma once

#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "common/base/thread_pool.h"
#include "talweg/internal/task.pb.h"

namespace talweg {

// The Hessian over far more columns than a dense block could have, kept as a sample of the rows:
// `scale` times the sum of their outer products, plus a diagonal.
class Sketch {
 public:
  // A solve stops sooner if it can. Only its first steps add much to q.(H^-1 q).
  static constexpr int kMostSteps = 10;
  static constexpr int kStepsForANorm = 2;

  // What is known of a column's place on the diagonal without the sample.
  struct Column {
    double added;  // To the loss's part.
    double loss;
    double rows;  // That have the column.
  };

  Sketch() = default;
  // The parts are a sample of `all_rows`.
  Sketch(std::vector<internal::SketchRows> parts, double scale, std::span<const Column> columns,
         double all_rows);

  size_t width() const { return diagonal_.size(); }

  // Replaces q by about H^-1 q, with a few steps of conjugate gradients. `precondition` does the
  // same more roughly.
  void Solve(ThreadPool& pool, absl::FunctionRef<void(std::span<double>)> precondition,
             int most_steps, std::span<double> q) const;

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(parts_, scale_, diagonal_);
  }

 private:
  // `room` is for the threads' sums.
  void Multiply(ThreadPool& pool, std::span<const double> x, std::vector<double>& room,
                std::span<double> product) const;

  std::vector<internal::SketchRows> parts_;
  double scale_ = 0;
  std::vector<double> diagonal_;
};

}  // namespace talweg
