#include "common/model/scoring.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>
#include <latch>
#include <map>
#include <new>

#include "common/base/random.h"
#include "common/base/status.h"
#include "common/model/evaluation.h"
#include "tests/model/model_text.h"
#include "tests/support/status_matchers.h"

namespace talweg {
namespace {

using testing::AllOf;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::Optional;

constexpr auto kBadInput = absl::StatusCode::kInvalidArgument;

std::vector<NamedFile> OneFile(std::string text, std::string name = "rows.svm") {
  return {{std::move(name), MemoryFile(std::move(text))}};
}

absl::StatusOr<ScoringSummary> Score(const v1::Model& model, std::span<const NamedFile> files,
                                     std::vector<double>& all_scores) {
  ThreadPool pool(4);
  return ScoreFiles(model, files, Purpose::kPredict, pool,
                    [&](const ParsedRows&, std::span<double> scores) -> InOrder {
                      return [&, scores] {
                        all_scores.insert(all_scores.end(), scores.begin(), scores.end());
                        return absl::OkStatus();
                      };
                    });
}

// Scores a row by its feature 1.
v1::Model Identity(const std::string& rest) {
  return ModelFromText("feature_keys: 1 weights: 1 intercept: 0 data { format: LIBSVM }" + rest);
}

v1::Model Regression() { return Identity("problem { loss { kind: SQUARED } }"); }

v1::Model Classifier() {
  return Identity(R"(problem { loss { kind: LOGISTIC } } classes: ["-1", "1"])");
}

absl::StatusOr<Scorecard> EvaluateOn(const v1::Model& model, std::span<const NamedFile> files) {
  ThreadPool pool(2);
  return Evaluate(model, files, pool);
}

auto IsMetric(const char* name, double value, double constant) {
  return FieldsAre(name, Optional(DoubleNear(value, 1e-12)), Optional(DoubleNear(constant, 1e-12)));
}

double Softplus(double x) { return std::log1p(std::exp(x)); }

TEST(ScoringTest, MatchesPlainSumsInOrderOverManyPiecesAndFiles) {
  for (const int outputs : {1, 3}) {
    Random random(outputs);
    // Small indices and hashes. Whole weights make the sums exact in any order.
    std::vector<uint64_t> keys(200);
    for (size_t i = 0; i < keys.size(); ++i) keys[i] = i < 100 ? i : random.Next();
    std::map<uint64_t, std::vector<double>> known;
    for (size_t i = 0; i < keys.size(); i += 2) known[keys[i]] = {};
    v1::Model model = ModelFromText("problem { loss { kind: HINGE } } data { format: LIBSVM }");
    for (int k = 0; k < std::max(outputs, 2); ++k) model.add_classes(std::to_string(k));
    for (int k = 0; k < outputs; ++k) model.add_intercept(k + 0.5);
    for (auto& [key, weights] : known) {
      model.add_feature_keys(key);
      for (int k = 0; k < outputs; ++k) model.add_weights(weights.emplace_back(random.Below(1000)));
    }

    std::vector<NamedFile> files;
    std::vector<double> expected;
    int unseen = 0;
    for (const int rows : {20'000, 0, 9'000}) {
      std::string text;
      for (int i = 0; i < rows; ++i) {
        std::vector<double> scores(model.intercept().begin(), model.intercept().end());
        text += "0";
        for (size_t j = random.Below(90); j < keys.size(); j += 1 + random.Below(90)) {
          const uint64_t value = 1 + random.Below(9);
          text += fmt::format(" {}:{}", keys[j], value);
          unseen += known.contains(keys[j]) ? 0 : 1;
          for (int k = 0; k < outputs && known.contains(keys[j]); ++k) {
            scores[k] += value * known[keys[j]][k];
          }
        }
        text += "\n";
        expected.insert(expected.end(), scores.begin(), scores.end());
      }
      files.push_back({"part.svm", MemoryFile(text)});
    }

    std::vector<double> scores;
    const ScoringSummary summary = Must(Score(model, files, scores));
    EXPECT_EQ(scores, expected);
    EXPECT_EQ(summary.rows, 29'000);
    EXPECT_THAT(summary.notices, ElementsAre(HasSubstr(fmt::format("{} values", unseen))));
  }
}

TEST(ScoringTest, ReportsTheFirstErrorAndDeliversNothingAfterIt) {
  std::string good;
  for (int i = 0; i < 100'000; ++i) good += "0 1:1\n";
  std::vector<double> scores;
  EXPECT_THAT(Score(Regression(), OneFile(good + "0 1:first\n" + good + "0 1:second\n"), scores),
              IsError(kBadInput, AllOf(HasSubstr("100001"), HasSubstr("first"))));
  EXPECT_LE(scores.size(), 100'000);
}

TEST(ScoringTest, AnExceptionInOneThreadStopsTheOthers) {
  const std::vector<NamedFile> files = {OneFile("0 1:1\n")[0], OneFile("0 1:2\n")[0]};
  ThreadPool pool(2);
  for (const bool in_order : {false, true}) {
    std::latch both_have_a_turn(2);
    const auto handler = [&](const ParsedRows&, std::span<double> scores) -> InOrder {
      both_have_a_turn.arrive_and_wait();
      if (scores[0] == 2) return [] { return absl::OkStatus(); };
      if (!in_order) throw std::bad_alloc();
      return []() -> absl::Status { throw std::bad_alloc(); };
    };
    EXPECT_THROW(Must(ScoreFiles(Regression(), files, Purpose::kPredict, pool, handler)),
                 std::bad_alloc);
  }
}

TEST(ScoringTest, RefusesAScoreThatOverflows) {
  v1::Model model = Regression();
  model.set_weights(0, 1e300);
  std::vector<double> scores;
  EXPECT_THAT(Score(model, OneFile("0 1:1\n0 1:1e30\n"), scores),
              IsError(kBadInput, AllOf(HasSubstr("rows.svm"), HasSubstr("row 2"))));
}

TEST(ScoringTest, TheNumberOfARowThatOverflowsCountsThoseLeftOut) {
  const v1::Model model = ModelFromText(R"pb(
    problem { loss { kind: SQUARED } }
    feature_keys: 0
    feature_names: "x"
    weights: 1e300
    intercept: 0
    data { format: CSV label_column: "y" weight_column: "w" max_bad_rows: 9 }
    encoding { columns { name: "x" } }
  )pb");
  const std::string left_out = "0,1,bad\n0,0,1\n";
  std::string text = "y,w,x\n" + left_out;
  for (int i = 0; i < 100'000; ++i) text += "0,1,0\n";
  text += left_out + "0,1,1e30\n" + left_out;
  EXPECT_THAT(EvaluateOn(model, OneFile(text, "rows.csv")),
              IsError(kBadInput, HasSubstr("row 100005 ")));
}

TEST(EvaluationTest, MeasuresAClassifier) {
  const Scorecard result =
      Must(EvaluateOn(Classifier(), OneFile("+1 1:2\n1.0 1:-1\n1 1:3\n-1 1:-1\n")));
  EXPECT_EQ(result.rows, 4);
  EXPECT_THAT(
      result.metrics,
      ElementsAre(IsMetric("loss", (Softplus(-2) + Softplus(1) + Softplus(-3) + Softplus(-1)) / 4,
                           -0.25 * std::log(0.25) - 0.75 * std::log(0.75)),
                  IsMetric("accuracy", 0.75, 0.75), IsMetric("auc", 2.5 / 3, 0.5)));
}

TEST(EvaluationTest, WeighsRowsAndAddsOffsets) {
  const v1::Model model = ModelFromText(R"pb(
    problem { loss { kind: POISSON } }
    feature_keys: 0
    feature_names: "x"
    weights: 2
    intercept: 0
    data { format: CSV label_column: "y" weight_column: "c" offset_column: "o" }
    encoding { columns { name: "x" } }
  )pb");
  const auto files = OneFile("o,c,x,y\n-2,3,1,0\n1,1,0,4\n9,0,9,9\n", "rows.csv");
  const double e = std::exp(1);
  EXPECT_THAT(Must(EvaluateOn(model, files)).metrics,
              ElementsAre(IsMetric("loss", (3 + e - 8 + 4 * std::log(4)) / 4, std::log(4)),
                          IsMetric("rmse", std::sqrt((3 + (4 - e) * (4 - e)) / 4), std::sqrt(3)),
                          IsMetric("mae", (3 + 4 - e) / 4, 1)));
}

TEST(EvaluationTest, CountsARowOfAnUnseenClassAsWrong) {
  const Scorecard result = Must(EvaluateOn(Classifier(), OneFile("1 1:1\n-1 1:-1\nodd 1:-1\n")));
  EXPECT_THAT(result.metrics,
              ElementsAre(IsMetric("loss", Softplus(-1), std::log(2)),
                          IsMetric("accuracy", 2.0 / 3, 1.0 / 3), IsMetric("auc", 1, 0.5)));
  EXPECT_THAT(result.notices, ElementsAre(AllOf(HasSubstr("1 of 3 rows"), HasSubstr("'odd'"))));
}

TEST(EvaluationTest, RefusesRowsThatItCannotMeasure) {
  EXPECT_THAT(EvaluateOn(Classifier(), OneFile("1 1:1\n0 1:-1\n")),
              IsError(kBadInput, HasSubstr("'0' is not among its classes '-1', '1'")));
  EXPECT_THAT(EvaluateOn(Regression(), OneFile("yes 1:1\n")), IsError(kBadInput, HasSubstr("yes")));
  EXPECT_THAT(EvaluateOn(Regression(), OneFile("")), IsError(kBadInput, HasSubstr("no rows")));
}

}  // namespace
}  // namespace talweg
