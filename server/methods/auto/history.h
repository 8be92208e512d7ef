#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "server/methods/auto/metric.h"

namespace talweg {

// The numbers of a point that may move, ascending. Nothing means all.
using Face = std::optional<std::span<const uint32_t>>;

// L-BFGS: the last few steps s and changes y of the gradient, which correct a metric for what it
// does not know.
class History {
 public:
  explicit History(const MethodContext& context);

  // The pairs that it keeps at most.
  static size_t MostPairs(const DataSet& data, PointShape shape);

  bool empty() const { return pairs_.empty(); }
  // As Calibrate last returned it.
  double scale() const { return scale_; }
  void Clear() { pairs_.clear(); }

  // `ridge` times the weights is a further part of the gradient.
  void Record(std::span<const double> from, std::span<const double> to,
              std::span<const double> gradient_from, std::span<const double> gradient_to,
              double ridge);

  // Confines the pairs to a face, and returns the factor by which the newest one says that the
  // metric's steps should be scaled. Call it before Solve whenever anything has changed.
  double Calibrate(Metric& metric, Face face);
  // Replaces q, which is 0 off the face, by the corrected H^-1 q.
  void Solve(Metric& metric, Face face, std::span<double> q) const;

  // The combination of the recorded steps that leaves the shortest gradient, as far as they tell.
  // Adds it to `point`, and returns the share of the gradient's square that is left.
  double ShortenGradient(std::span<const double> gradient, std::span<double> point) const;

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(recorded_, pairs_, scale_);
  }

 private:
  struct Pair {
    std::vector<double> s;
    std::vector<double> y;
    double product = 0;  // s.y
    double weight = 0;   // 1 / s.y on the face, or 0 if the pair is of no use there.

    template <class Archive>
    void Serialize(Archive& archive) {
      archive(s, y, product);
    }
  };

  template <class Term>
  double Sum(Face face, Term term) const;

  ThreadPool& pool_;
  PointShape shape_;
  size_t capacity_;
  size_t recorded_ = 0;
  std::deque<Pair> pairs_;  // Newest first.

  double scale_ = 1;
};

}  // namespace talweg
