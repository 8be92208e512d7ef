#include "tests/cluster/jobs.h"

#include <fmt/compile.h>

#include <algorithm>
#include <bit>
#include <iterator>
#include <utility>

#include "client/embedded_cluster.h"
#include "common/base/random.h"
#include "tests/support/status_matchers.h"

namespace talweg {

std::string NoisyRows(int rows) {
  Random random(7);
  std::string text;
  for (int row = 0; row < rows; ++row) {
    std::string entries;
    double score = random.Uniform() - 0.5;
    for (int group = 0; group < 5; ++group) {
      const uint64_t feature = 10 * group + random.Below(10);
      const double value = random.Uniform();
      score += feature % 2 == 0 ? value : -value;
      entries += fmt::format(" {}:{:.3f}", feature, value);
    }
    text += fmt::format("{}{}\n", score > 0 ? 1 : 0, entries);
  }
  return text;
}

std::string WideRows(int rows, int features) {
  std::string text;
  int feature = 0;
  for (int row = 0; row < rows; ++row) {
    text += std::to_string(row % 2);
    for (; feature < int64_t{features} * (row + 1) / rows; ++feature) {
      fmt::format_to(std::back_inserter(text), FMT_COMPILE(" {}:1"), feature);
    }
    text += '\n';
  }
  return text;
}

v1::JobSpec SgdJob(uint64_t steps, uint64_t seed) {
  v1::JobSpec spec;
  spec.set_seed(seed);
  spec.set_shards(4);
  spec.mutable_method()->set_kind(v1::Method::SGD);
  spec.mutable_method()->set_steps(steps);
  spec.mutable_method()->set_step_size(0.1);
  return spec;
}

v1::JobSpec EndlessJob() { return SgdJob(1'000'000'000); }

std::string Submit(Cluster& cluster, const v1::JobSpec& spec, std::string rows) {
  const NamedFile file{"rows.svm", MemoryFile(std::move(rows))};
  return Must(cluster.Submit(spec, {&file, 1}, [](uint64_t, uint64_t) {})).job();
}

v1::JobStatus AwaitSteps(Cluster& cluster, const std::string& job, uint64_t steps) {
  return Must(cluster.Watch(job, [&](const v1::JobStatus& now) { return now.steps() < steps; }));
}

v1::Model AwaitModel(Cluster& cluster, const std::string& job) {
  const v1::JobStatus status = AwaitSteps(cluster, job, UINT64_MAX);
  EXPECT_EQ(status.state(), v1::JobStatus::SUCCEEDED) << status.message();
  v1::GetModelRequest request;
  request.set_job(job);
  return Must(cluster.Model(request));
}

v1::Model TrainEmbedded(const v1::JobSpec& spec, std::string rows) {
  const std::unique_ptr<Cluster> cluster = MakeEmbeddedCluster(1, 1);
  return AwaitModel(*cluster, Submit(*cluster, spec, std::move(rows)));
}

bool SameBits(const v1::Model& a, const v1::Model& b) {
  const auto bits = [](double number) { return std::bit_cast<uint64_t>(number); };
  return !a.weights().empty() && std::ranges::equal(a.feature_keys(), b.feature_keys()) &&
         std::ranges::equal(a.weights(), b.weights(), {}, bits, bits) &&
         std::ranges::equal(a.intercept(), b.intercept(), {}, bits, bits);
}

}  // namespace talweg
