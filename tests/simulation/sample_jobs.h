#pragma once

#include <google/protobuf/text_format.h>

#include <stdexcept>
#include <vector>

#include "tests/reference/table.h"
#include "tests/support/test_cluster.h"

namespace talweg {

struct SampleJob {
  const char* name;
  const char* problem;
  const char* method;
  const char* selection = "";
  size_t classes = 2;
  bool is_table = false;
  size_t features = 30;
  double density = 0.15;

  v1::JobSpec Spec(uint32_t shards) const {
    const v1::Problem parsed = reference::ProblemFrom(problem);
    const reference::Table table = reference::RandomTable(
        parsed.loss(), {.rows = 120, .features = features, .classes = classes, .density = density},
        1);
    const v1::Method options = reference::MethodFrom(method);
    v1::JobSpec spec = is_table ? reference::JobFor(table, parsed, options)
                                : LibsvmJob(table.Libsvm(), parsed, options);
    if (*selection != 0 &&
        !google::protobuf::TextFormat::ParseFromString(selection, spec.mutable_selection())) {
      throw std::invalid_argument(selection);
    }
    spec.set_shards(shards);
    spec.set_seed(5);
    return spec;
  }
};

inline constexpr const char* kLogistic = "loss { kind: LOGISTIC } l2: 0.001";

// Between them they use every kind of task.
inline constexpr SampleJob kSampleJobs[] = {
    {"SparseSgd", kLogistic, "kind: SGD batch_rows: 3 steps: 60"},
    {"StaleSgd", kLogistic, "kind: SGD batch_rows: 3 steps: 60 staleness: 3 step_size: 0.2", "", 3},
    {"LocalSgd", kLogistic, "kind: SGD batch_rows: 2 steps: 150 local_steps: 5 step_size: 0.2"},
    {"Adam", kLogistic, "kind: ADAM batch_rows: 20 steps: 50 step_size: 0.02"},
    {"StaleAdam", kLogistic, "kind: ADAM batch_rows: 20 steps: 50 step_size: 0.02 staleness: 2"},
    {"Auto", kLogistic, "tolerance: 1e-8"},
    {"AutoOnATable", "loss { kind: SQUARED } l1: 0.01", "", "", 2, true},
    {"AutoWithClasses", kLogistic, "", "", 3},
    {"Poisson", "loss { kind: POISSON } l2: 0.01", ""},
    {"Hinge", "loss { kind: HINGE } l2: 0.01", "tolerance: 1e-4"},
    {"ValidatedAuto", "loss { kind: LOGISTIC } standardize: true", "",
     "folds: 2 l2 { values: [0.1, 0.01] }"},
    {"ValidatedSgd", "loss { kind: LOGISTIC }",
     "kind: SGD batch_rows: 2 steps: 30 local_steps: 10 step_size: 0.1",
     "fraction: 0.6 l2 { values: [0.1, 0.01] }"},
};

// Their points are long enough to be packed, and most features are in only one row.
inline constexpr SampleJob kWideJobs[] = {
    {"WideAuto", kLogistic, "", "", 2, false, 4200, 0.0002},
    {"WideAscent", "loss { kind: HINGE } l2: 0.1", "tolerance: 1e-3", "", 2, false, 4200, 0.02},
    {"WideClasses", "loss { kind: SQUARED_HINGE } l2: 0.1", "", "", 3, false, 9000, 0.005},
    {"WideLasso", "loss { kind: SQUARED } l1: 0.03", "tolerance: 1e-3", "", 2, false, 4200, 0.025},
    {"WideAdam", kLogistic, "kind: ADAM batch_rows: 20 steps: 20 step_size: 0.02 staleness: 1", "",
     5, false, 900, 0.001},
    {"WideValidated", "loss { kind: SQUARED } standardize: true", "tolerance: 1e-2",
     "fraction: 0.3 l2 { values: [1] }", 2, false, 4200, 0.0002},
};

}  // namespace talweg
