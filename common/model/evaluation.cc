#include "common/model/evaluation.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <numeric>

#include "absl/container/flat_hash_map.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/data/number.h"
#include "common/math/loss.h"
#include "common/model/metrics.h"

namespace talweg {
namespace {

double WeightOf(const ParsedRows& rows, size_t i) {
  return rows.weights.empty() ? 1 : rows.weights[i];
}

void Append(std::vector<WeightedValue>& all, const std::vector<WeightedValue>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

void Sort(std::vector<WeightedValue>& items) {
  std::ranges::sort(items, {}, &WeightedValue::value);
}

absl::Status NoRows() { return BadInput("there are no rows to evaluate, or all have weight 0"); }

// An evaluator sums up each piece in a tally, adds the tallies in order, so that the result does
// not depend on the threads, and turns the total into metrics.
class RegressionEvaluator {
 public:
  struct Tally {
    double weight = 0;
    double loss = 0;
    double squared_error = 0;
    double absolute_error = 0;
    std::vector<WeightedValue> labels;
  };

  explicit RegressionEvaluator(const v1::Model& model)
      : spec_(model.problem().loss()), loss_(MakeLoss(spec_, 0)) {}

  Tally Count(const ParsedRows& rows, std::span<double> scores) const {
    std::vector<double> losses(rows.size());
    loss_->Values(rows.labels, scores, losses);
    loss_->ToMeans(scores);
    Tally tally;
    for (size_t i = 0; i < rows.size(); ++i) {
      const double weight = WeightOf(rows, i);
      const double error = scores[i] - rows.labels[i];
      tally.weight += weight;
      tally.loss += weight * losses[i];
      tally.squared_error += weight * error * error;
      tally.absolute_error += weight * std::abs(error);
      tally.labels.push_back({rows.labels[i], weight});
    }
    return tally;
  }

  void Add(const Tally& tally) {
    total_.weight += tally.weight;
    total_.loss += tally.loss;
    total_.squared_error += tally.squared_error;
    total_.absolute_error += tally.absolute_error;
    Append(total_.labels, tally.labels);
  }

  absl::Status Conclude(ThreadPool&, Scorecard& result) {
    if (total_.weight == 0) return NoRows();
    Sort(total_.labels);
    const auto constant = [&](const v1::Loss& loss) {
      return LowestConstantLoss(loss, 0, total_.labels);
    };
    // These losses are half the squared error and half the absolute error.
    v1::Loss squared;
    squared.set_kind(v1::Loss::SQUARED);
    v1::Loss median;
    median.set_kind(v1::Loss::QUANTILE);
    median.set_parameter(0.5);
    result.metrics = {
        {"loss", total_.loss / total_.weight, constant(spec_)},
        {"rmse", std::sqrt(total_.squared_error / total_.weight), std::sqrt(2 * constant(squared))},
        {"mae", total_.absolute_error / total_.weight, 2 * constant(median)}};
    return absl::OkStatus();
  }

 private:
  const v1::Loss& spec_;
  std::unique_ptr<Loss> loss_;
  Tally total_;
};

class ClassifierEvaluator {
 public:
  struct Tally {
    double weight = 0;
    double loss = 0;
    double correct = 0;
    std::vector<double> class_weights;
    std::array<std::vector<WeightedValue>, 2> scores;  // Of each class, when there are two.
    uint64_t unknown_rows = 0;
    std::string first_unknown;
  };

  explicit ClassifierEvaluator(const v1::Model& model)
      : model_(model),
        classes_(model.classes_size()),
        loss_(MakeLoss(model.problem().loss(), classes_)),
        total_{.class_weights = std::vector<double>(classes_)} {
    for (int k = 0; k < model.classes_size(); ++k) {
      class_of_word_.emplace(model.classes(k), k);
      if (const auto number = ParseNumber(model.classes(k))) class_of_number_.emplace(*number, k);
    }
  }

  Tally Count(const ParsedRows& rows, std::span<double> scores) const {
    const size_t outputs = loss_->outputs();
    Tally tally{.class_weights = std::vector<double>(classes_)};
    std::vector<double> labels(rows.size());
    std::vector<double> weights(rows.size());  // Stays 0 for rows that have no loss.
    for (size_t i = 0; i < rows.size(); ++i) {
      const double weight = WeightOf(rows, i);
      tally.weight += weight;
      const std::string* word = WordOf(rows, i);
      const std::optional<size_t> label =
          word ? Find(class_of_word_, *word) : Find(class_of_number_, rows.labels[i]);
      if (!label) {
        if (tally.unknown_rows++ == 0) {
          tally.first_unknown = word ? *word : fmt::to_string(rows.labels[i]);
        }
        continue;
      }
      labels[i] = static_cast<double>(*label);
      weights[i] = weight;
      tally.class_weights[*label] += weight;
      if (PredictedClass(scores.subspan(i * outputs, outputs)) == *label) tally.correct += weight;
      if (classes_ == 2) tally.scores[*label].push_back({scores[i], weight});
    }
    std::vector<double> losses(rows.size());
    loss_->Values(labels, scores, losses);
    for (size_t i = 0; i < rows.size(); ++i) {
      if (weights[i] > 0) tally.loss += weights[i] * losses[i];
    }
    return tally;
  }

  void Add(const Tally& tally) {
    total_.weight += tally.weight;
    total_.loss += tally.loss;
    total_.correct += tally.correct;
    for (size_t k = 0; k < classes_; ++k) total_.class_weights[k] += tally.class_weights[k];
    for (size_t k = 0; k < 2; ++k) Append(total_.scores[k], tally.scores[k]);
    if (total_.unknown_rows == 0) total_.first_unknown = tally.first_unknown;
    total_.unknown_rows += tally.unknown_rows;
  }

  absl::Status Conclude(ThreadPool& pool, Scorecard& result) {
    if (total_.weight == 0) return NoRows();
    std::vector<WeightedValue> present;
    for (size_t k = 0; k < classes_; ++k) {
      const double weight = total_.class_weights[k];
      if (weight > 0) present.push_back({static_cast<double>(k), weight});
    }
    if (total_.unknown_rows > 0) {
      // Such as 0 and 1 for a model of -1 and 1. Any figure would mislead.
      if (present.size() < 2) return OtherLabels();
      result.notices.push_back(fmt::format(
          "{} of {} rows have a label that the model has not seen, such as {}: they count as wrong "
          "in the accuracy, and are left out of the other metrics",
          total_.unknown_rows, result.rows, Quoted(total_.first_unknown)));
    }
    pool.ParallelFor(2, [&](size_t k) { Sort(total_.scores[k]); });
    const std::optional<double> auc = AreaUnderCurve(total_.scores[0], total_.scores[1]);
    const std::vector<double>& class_weights = total_.class_weights;
    result.metrics = {
        {"loss", total_.loss / std::reduce(class_weights.begin(), class_weights.end()),
         LowestConstantLoss(model_.problem().loss(), classes_, present)},
        {"accuracy", total_.correct / total_.weight,
         std::ranges::max(class_weights) / total_.weight},
        {"auc", auc, auc ? std::optional(0.5) : std::nullopt}};
    return absl::OkStatus();
  }

 private:
  static const std::string* WordOf(const ParsedRows& rows, size_t i) {
    if (rows.word_of_row.empty() || rows.word_of_row[i] == ParsedRows::kNumber) return nullptr;
    return &rows.words[rows.word_of_row[i]];
  }

  template <class Key>
  static std::optional<size_t> Find(const absl::flat_hash_map<Key, size_t>& map, const Key& key) {
    const auto found = map.find(key);
    return found == map.end() ? std::nullopt : std::optional(found->second);
  }

  absl::Status OtherLabels() const {
    return BadInput(
        "the data has other labels than the model: {} is not among its classes {}, {}{}",
        Quoted(total_.first_unknown), Quoted(model_.classes(0)), Quoted(model_.classes(1)),
        classes_ > 2 ? ", ..." : "");
  }

  const v1::Model& model_;
  size_t classes_;
  std::unique_ptr<Loss> loss_;
  absl::flat_hash_map<std::string, size_t> class_of_word_;
  absl::flat_hash_map<double, size_t> class_of_number_;
  Tally total_;
};

// Passes all the rows, with their scores, to a handler.
using Scoring = absl::FunctionRef<absl::StatusOr<ScoringSummary>(PieceHandler)>;

template <class Evaluator>
absl::StatusOr<Scorecard> EvaluateWith(const v1::Model& model, Scoring score, ThreadPool& pool) {
  Evaluator evaluator(model);
  bool weighted = false;
  const auto count = [&](const ParsedRows& rows, std::span<double> scores) -> InOrder {
    return [&, tally = evaluator.Count(rows, scores)] {
      evaluator.Add(tally);
      weighted |= !rows.weights.empty();
      return absl::OkStatus();
    };
  };
  ASSIGN_OR_RETURN(ScoringSummary summary, score(count));
  Scorecard result{
      .rows = summary.rows, .weighted = weighted, .notices = std::move(summary.notices)};
  RETURN_IF_ERROR(evaluator.Conclude(pool, result));
  return result;
}

absl::StatusOr<Scorecard> EvaluateScores(const v1::Model& model, Scoring score, ThreadPool& pool) {
  return IsClassifier(model.problem().loss().kind())
             ? EvaluateWith<ClassifierEvaluator>(model, score, pool)
             : EvaluateWith<RegressionEvaluator>(model, score, pool);
}

}  // namespace

absl::StatusOr<Scorecard> Evaluate(const v1::Model& model, std::span<const NamedFile> files,
                                   ThreadPool& pool, const ScoringFlags& flags) {
  const auto score = [&](PieceHandler handler) {
    return ScoreFiles(model, files, Purpose::kEvaluate, pool, handler, flags);
  };
  return EvaluateScores(model, score, pool);
}

absl::StatusOr<Scorecard> Evaluate(const v1::Model& model, const KeptRows& rows, ThreadPool& pool) {
  const auto score = [&](PieceHandler handler) { return rows.Score(model, pool, handler); };
  return EvaluateScores(model, score, pool);
}

}  // namespace talweg
