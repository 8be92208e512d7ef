#include <google/protobuf/text_format.h>

#include <cmath>
#include <numeric>
#include <set>
#include <sstream>

#include "server/selection/training.h"
#include "tests/methods/bound_rows.h"
#include "tests/methods/category_rows.h"
#include "tests/methods/census_rows.h"
#include "tests/reference/table.h"
#include "tests/support/simd_targets.h"
#include "tests/support/status_matchers.h"

namespace talweg::reference {
namespace {

using testing::_;

void Check(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

struct Case {
  // `text` is a JobSpec without its files.
  explicit Case(const std::string& text, const TableShape& shape = {}) : text(text) {
    EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &spec));
    Table table = RandomTable(spec.problem().loss(), shape, 1);
    spec.MergeFrom(JobFor(table, {}));
    if (shape.density < 0.1) {
      // Like counts of words, which rise and fall together and so give the metric's factor weight.
      for (Row& row : table.rows) {
        for (double& x : row.x) x = std::abs(x);
      }
      spec.clear_data();
      spec.mutable_files(0)->set_name("table.svm");
      spec.mutable_files(0)->set_content(table.Libsvm());
    }
  }

  std::string text;
  v1::JobSpec spec;
  bool has_start = false;
  bool has_validation_files = false;
};

// The notices, and an entry for each step with its numbers written exactly.
using Log = std::vector<std::string>;

std::string Exact(std::span<const double> numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()};
}

// A new training on a new worker, which has loaded and bound its rows.
class Life {
 public:
  Life(const Case& job, Log& notices) : rows_(job.spec) {
    if (job.has_start) start_.assign(rows_.Context().binding.shape.size(), 0.01);

    Training::Hooks hooks{.report = [this](const v1::Validation& table) { table_ = table; },
                          .notify = [&](const std::string& text) { notices.push_back(text); }};
    if (job.has_validation_files) {
      hooks.measure = [](std::span<const double> point) {
        const double norm = std::inner_product(point.begin(), point.end(), point.begin(), 0.0);
        return Scorecard{.rows = 7, .metrics = {{"loss", std::abs(norm - 1)}}};
      };
    }
    training_.emplace(rows_.spec(), rows_.bind(), rows_.Context(start_), hooks);
  }

  Training& training() { return *training_; }
  bool ended() const {
    return training_->progress().stop_reason != v1::JobStatus::STOP_REASON_UNSPECIFIED;
  }

  std::string Save() const {
    std::ostringstream out;
    EXPECT_TRUE(training_->CanSave());
    training_->Save(out);
    EXPECT_TRUE(out.good());
    return std::move(out).str();
  }
  absl::Status Restore(const std::string& checkpoint) {
    std::istringstream in(checkpoint);
    return training_->Restore(in);
  }

  // These return how many rounds they took, and what can be seen afterwards.
  std::string Step() {
    const uint64_t before = rows_.rounds();
    Check(training_->Step());
    return fmt::format("{} rounds, {}", rows_.rounds() - before, View());
  }
  std::string Finish() {
    const uint64_t before = rows_.rounds();
    const Vector point = Must(training_->Finish());
    return fmt::format("{} rounds, {} {} {}", rows_.rounds() - before, training_->cut_short(),
                       View(), Exact(point));
  }

  std::string View() const {
    const MethodProgress& p = training_->progress();
    return fmt::format("step {} of {}: {} {} {} {} {} {} {} {} {}", p.steps, p.fraction,
                       p.objective.value_or(-1), p.gap.value_or(-1), p.bound.value_or(-1),
                       static_cast<int>(p.stop_reason), p.message,
                       training_->options().SerializeAsString(), table_.SerializeAsString(),
                       Exact(training_->Read(false).point), Exact(training_->Read(true).point));
  }

 private:
  BoundRows rows_;
  Vector start_;
  v1::Validation table_;
  std::optional<Training> training_;
};

// Moves to a new life after every `period` steps, if that is not 0. Finishes after `most` steps.
Log Train(const Case& job, size_t period, size_t most) {
  Log log;
  auto life = std::make_unique<Life>(job, log);
  EXPECT_FALSE(life->training().CanSave());
  for (size_t step = 1; step <= most && !life->ended(); ++step) {
    log.push_back(life->Step());
    if (period == 0 || step % period != 0) continue;
    auto next = std::make_unique<Life>(job, log);
    Check(next->Restore(life->Save()));
    EXPECT_TRUE(next->View() == life->View()) << "after step " << step;
    life = std::move(next);
  }
  log.push_back(life->Finish());
  return log;
}

// Long jobs are broken less often, to keep the test quick.
void ExpectResumes(const Case& job, size_t most = 100'000) {
  SCOPED_TRACE(job.text);
  constexpr size_t kMostBreaks = 40;
  const Log whole = Train(job, 0, most);
  const Log broken = Train(job, whole.size() / kMostBreaks + 1, most);
  ASSERT_EQ(broken.size(), whole.size());
  for (size_t i = 0; i < whole.size(); ++i) ASSERT_EQ(broken[i], whole[i]) << "entry " << i;
}

constexpr TableShape kSparse{.rows = 150, .features = 300, .density = 0.02};
// Too many features for one dense block.
constexpr TableShape kWide{.rows = 300, .features = 3000, .density = 0.01};

std::string Logistic(const std::string& rest, const std::string& problem = "") {
  return "problem { loss { kind: LOGISTIC } " + problem + " } " + rest;
}

TEST(CheckpointTest, AutoResumesWithEveryLoss) {
  for (const std::string& loss : AllLosses()) {
    for (const std::string penalty : {"", "l1: 0.01"}) {
      const std::string text = "problem { " + loss + " " + penalty + " }";
      ExpectResumes(Case(text, {.weights = true, .offsets = true}));
      if (HasClasses(ProblemFrom(loss).loss())) ExpectResumes(Case(text, {.classes = 3}));
    }
  }
}

TEST(CheckpointTest, AutoResumesInEverySet) {
  for (const std::string& set : AllSets()) {
    ExpectResumes(Case(Logistic("", set)));
    ExpectResumes(Case("problem { loss { kind: HINGE } l2: 0.01 l1: 0.01 " + set + " }"));
  }
}

TEST(CheckpointTest, AutoResumesWithoutAMinimumOrAProof) {
  ExpectResumes(Case(Logistic("", "l2: 0"), {.rows = 12, .features = 20}));
  ExpectResumes(Case("problem { loss { kind: HINGE } l2: 0 }"));
}

TEST(CheckpointTest, AutoResumesOnWideData) {
  for (const char* problem : {"l2: 1e-4", "l1: 1e-3", "l1: 1e-4 no_intercept: true",
                              "constraint { kind: L2_BALL size: 3 }"})
    ExpectResumes(Case(Logistic("", problem), kWide), 30);
  ExpectResumes(Case("problem { loss { kind: HINGE } }", kWide), 30);
  ExpectResumes(Case("problem { loss { kind: HINGE } l1: 1e-3 }", kWide), 150);
  ExpectResumes(Case("problem { loss { kind: POISSON } }", kWide), 30);
  ExpectResumes(Case(Logistic(""), {.rows = 600, .features = 2000, .classes = 3, .density = 0.01}));
}

TEST(CheckpointTest, AutoResumesWithFields) {
  Case job(Logistic(""));
  job.spec.clear_data();
  job.spec.mutable_files(0)->set_name("categories.svm");
  job.spec.mutable_files(0)->set_content(CategoryRows(20'000).Libsvm());
  ExpectResumes(job, 8);
  // With a sketch, and with steps in the large columns alone.
  job.spec.mutable_files(0)->set_content(
      CategoryRows(20'000, {.tied = true, .top_price = 1e4}).Libsvm());
  ExpectResumes(job, 8);
}

TEST(CheckpointTest, AutoResumesAfterItsMetricHasGrown) {
  Case job(Logistic("", "l2: 1e-7"));
  job.spec.clear_data();
  job.spec.mutable_files(0)->set_name("categories.svm");
  job.spec.mutable_files(0)->set_content(CategoryRows(4000, {.tied = true}).Libsvm());
  ExpectResumes(job, 45);
}

TEST(CheckpointTest, AutoResumesWithTheFactorOfAFace) {
  Case job(Logistic("", "l1: 1e-4"));
  job.spec.clear_data();
  job.spec.mutable_files(0)->set_name("census.svm");
  job.spec.mutable_files(0)->set_content(Census(1500, 6));
  const Log whole = Train(job, 0, 200);
  EXPECT_GT(whole.size(), 64);  // By then it has coupled the classes.
  EXPECT_TRUE(Train(job, 1, 200) == whole);
}

TEST(CheckpointTest, AutoResumesInADualAscentAndAfterIt) {
  constexpr TableShape kLongRows{.rows = 200, .features = 3000, .density = 0.02};
  const Case job(Logistic("method { tolerance: 1e-13 }", "l2: 0.1"), kLongRows);
  // An ascent has no objective until its first proof.
  ASSERT_THAT(Train(job, 0, 4)[2], testing::ContainsRegex("step 1 of [0-9.e-]+: -1 "));
  ExpectResumes(job);
  ExpectResumes(Case("problem { loss { kind: HINGE } }", kLongRows), 20);
  ExpectResumes(Case(Logistic(""), {.rows = 200, .features = 3000, .classes = 3, .density = 0.02}));
}

TEST(CheckpointTest, AutoResumesInWorkingSetsAndAfterThem) {
  constexpr TableShape kLongRows{.rows = 200, .features = 3000, .density = 0.02};
  ExpectResumes(Case(Logistic("", "l1: 0.004"), kLongRows));
  ExpectResumes(Case(Logistic("", "l1: 1e-6 l2: 0.1"), kLongRows));
}

TEST(CheckpointTest, AutoResumesOnASampleOfTheRows) {
  const Case job(Logistic(""), {.rows = 26'000, .features = 16});
  // There is no objective as long as only a sample has been seen.
  ASSERT_THAT(Train(job, 0, 4)[3], testing::HasSubstr("step 1 of 0: -1 "));
  ExpectResumes(job);
}

TEST(CheckpointTest, EveryClassicalMethodResumes) {
  for (const std::string kind :
       {"GD", "SGD", "MOMENTUM", "NESTEROV", "ADAGRAD", "RMSPROP", "ADAM"}) {
    const std::string method = "method { steps: 12 kind: " + kind;
    ExpectResumes(Case(Logistic(method + " }")));
    ExpectResumes(Case(Logistic(method + " step_size: 0.1 local_steps: 3 }", "l1: 0.01")));
    ExpectResumes(Case(Logistic(method + " step_size: 0.1 staleness: 2 }"), {.classes = 3}));
  }
}

TEST(CheckpointTest, SgdResumesInEveryMode) {
  for (const std::string mode :
       {"steps: 30", "one_pass: true", "steps: 30 staleness: 3", "one_pass: true staleness: 1",
        "steps: 30 local_steps: 4", "steps: 30 schedule: INVERSE_SQRT output: LAST"}) {
    for (const TableShape& shape : {TableShape(), kSparse}) {
      ExpectResumes(Case(Logistic("method { kind: SGD batch_rows: 4 " + mode + " }"), shape));
    }
  }
  // With the theorem's step and bound, and past several reviews.
  ExpectResumes(Case(Logistic("method { kind: SGD batch_rows: 2 steps: 1200 }",
                              "no_intercept: true constraint { kind: L2_BALL size: 0.3 }")));
}

TEST(CheckpointTest, ARetreatFromTheTrialsStepResumes) {
  Case job("problem { loss { kind: SQUARED } } method { kind: ADAM batch_rows: 4 steps: 20 }");
  // The trial's sample misses the one long row.
  Table table = RandomTable(job.spec.problem().loss(), {.rows = 3000, .features = 2}, 1);
  table.rows[0].x = {1000, 1000};
  job.spec.mutable_files(0)->set_content(table.Csv());

  Log notices;
  std::set<double> step_sizes;
  for (Life life(job, notices); !life.ended(); life.Step()) {
    const v1::Method options = life.training().options();
    if (options.has_step_size()) step_sizes.insert(options.step_size());
  }
  ASSERT_GT(step_sizes.size(), 1);
  ExpectResumes(job);
}

TEST(CheckpointTest, ValidationResumes) {
  for (const std::string selection :
       {"fraction: 0.3", "folds: 3", "folds: 2 l2 { values: [1, 0.1, 0.01] }",
        "l2 { automatic: true }", "l1 { automatic: true } l2 { values: [0, 0.1] }"}) {
    const std::string text = "selection { " + selection + " }";
    ExpectResumes(Case(Logistic(text)));
    ExpectResumes(Case(Logistic(text, "standardize: true"), {.classes = 3}));
    ExpectResumes(Case(Logistic(text + "method { kind: SGD steps: 6 step_size: 1 local_steps: 2 }",
                                "standardize: true")));
  }
}

TEST(CheckpointTest, ValidationFilesAndAGivenStartResume) {
  for (const std::string rest :
       {"", "selection { l2 { automatic: true } }", "method { kind: SGD steps: 9 local_steps: 2 }",
        "selection { l2 { values: [1, 0.1] } } method { kind: ADAM steps: 9 }"}) {
    for (const bool files : {false, true}) {
      Case job(Logistic(rest, "standardize: true"));
      job.has_start = true;
      job.has_validation_files = files;
      ExpectResumes(job);
    }
  }
}

TEST(CheckpointTest, NoticesAreNotRepeated) {
  const Case job(Logistic(
      "time_limit: 0.1 method { kind: SGD steps: 4 step_size: 1 local_steps: 100000000 }"));
  EXPECT_THAT(Train(job, 1, 100), testing::Contains(testing::HasSubstr("--time-limit")).Times(1));
}

TEST(CheckpointTest, AResumedTrainingCanFinishAheadOfTime) {
  for (const char* rest : {"", "selection { folds: 2 l2 { values: [1, 0.1] } }",
                           "method { kind: SGD steps: 50 staleness: 2 }",
                           "method { kind: SGD steps: 50 staleness: 2 step_size: 1 }"}) {
    for (const size_t steps : {1, 2, 5, 14}) ExpectResumes(Case(Logistic(rest)), steps);
  }
}

TEST(CheckpointTest, TheStepTrialTakesAFewRoundsAtATimeAndCanBeCutShort) {
  const Case job(Logistic("method { kind: SGD steps: 100000 }"));
  const Log log = Train(job, 0, 300);
  for (const std::string& entry : log) EXPECT_LE(std::stoi(entry), 10);
  EXPECT_THAT(log.end()[-2], testing::HasSubstr("step 0 "));
  EXPECT_THAT(log.back(), testing::HasSubstr("step 1 "));
}

TEST(CheckpointTest, AStreamThatCannotBeReadIsDataLoss) {
  const Case job(Logistic("selection { folds: 2 }"));
  Log notices;
  Life life(job, notices);
  for (int step = 0; step < 4; ++step) life.Step();
  const std::string whole = life.Save();
  const auto lost = IsError(absl::StatusCode::kDataLoss, _);
  for (size_t size = 0; size < whole.size(); size += size < 1000 ? 13 : 211)
    EXPECT_THAT(Life(job, notices).Restore(whole.substr(0, size)), lost) << size;

  std::string other_layout = whole;
  ++other_layout[0];
  EXPECT_THAT(Life(job, notices).Restore(other_layout), lost);
  EXPECT_THAT(Life(Case(job.text, {.features = 6}), notices).Restore(whole), lost);
  EXPECT_THAT(Life(Case(Logistic("")), notices).Restore(whole), lost);
}

TEST(CheckpointTest, AFailureOfTheDiskOrTheMemoryIsNoDataLoss) {
  struct Failing : std::streambuf {
    int_type underflow() override {
      if (of_memory) throw std::bad_alloc();
      throw std::ios_base::failure("cannot read");
    }
    bool of_memory = false;
  };
  const Case job(Logistic(""));
  Log notices;
  for (const bool of_memory : {false, true}) {
    Failing buffer;
    buffer.of_memory = of_memory;
    std::istream in(&buffer);
    EXPECT_THAT(Life(job, notices).training().Restore(in),
                IsError(absl::StatusCode::kUnavailable, _));
  }
}

TEST(CheckpointTest, AStreamThatFillsUpIsMarkedBad) {
  struct Buffer : std::streambuf {
    explicit Buffer(size_t size) : bytes(size, 0) { setp(bytes.data(), bytes.data() + size); }
    std::string bytes;
  };
  Log notices;
  Life life(Case(Logistic("")), notices);
  for (int step = 0; step < 4; ++step) life.Step();
  for (size_t size = 0, whole = life.Save().size(); size < whole; size += 7) {
    Buffer buffer(size);
    std::ostream out(&buffer);
    life.training().Save(out);
    ASSERT_TRUE(out.bad()) << size;
  }
}

// A member that is added, dropped or resized changes these sizes. One that is moved, or that means
// something new, does not.
TEST(CheckpointTest, TheLayoutHasItsOwnNumber) {
  const auto size = [](const Case& job, int steps) {
    Log notices;
    Life life(job, notices);
    while (steps-- > 0) life.Step();
    return life.Save().size();
  };
  ForEachSimdTarget([&] {
    const std::vector<size_t> found = {
        kCheckpointLayout,
        size(Case(Logistic("selection { folds: 2 }"), kWide), 4),
        size(Case("problem { loss { kind: HINGE } }"), 3),
        size(Case("problem { loss { kind: HINGE } l1: 1e-3 }", kWide), 4),
        size(Case(Logistic("method { kind: SGD batch_rows: 4 staleness: 1 }"), kSparse), 3),
        size(Case(Logistic("method { kind: ADAM step_size: 0.1 }")), 3),
        size(Case(Logistic("", "l1: 0.004"), {.rows = 200, .features = 3000, .density = 0.02}), 2),
        size(Case(Logistic("", "l2: 0.1"), {.rows = 200, .features = 3000, .density = 0.02}), 2)};
    EXPECT_THAT(found, testing::ElementsAre(9, 389053, 6604, 186007, 6448, 560, 69463, 109940))
        << "Raise kCheckpointLayout, and then put the new figures here.";
  });
}

}  // namespace
}  // namespace talweg::reference
