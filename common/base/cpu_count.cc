#include "common/base/cpu_count.h"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>
#include <vector>

#include "common/base/cgroup.h"

namespace talweg {
namespace {

namespace fs = std::filesystem;

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

int CpusInAffinityMask() {
  std::vector<cpu_set_t> mask(16);  // One set has too few bits for the largest hosts.
  const size_t bytes = mask.size() * sizeof(cpu_set_t);
  return sched_getaffinity(0, bytes, mask.data()) == 0 ? CPU_COUNT_S(bytes, mask.data()) : 1;
}

// In cores. No limit is written as "max" in v2 and as -1 in v1.
double QuotaOf(const fs::path& group) {
  double quota = 0;
  double period = 0;
  if (std::ifstream v2(group / "cpu.max"); v2) {
    v2 >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : kUnlimited;
}

}  // namespace

int UsableCpus(const fs::path& root) {
  double cpus = CpusInAffinityMask();
  for (const fs::path& group : CgroupsOf("cpu", root)) cpus = std::min(cpus, QuotaOf(group));
  return static_cast<int>(std::ceil(cpus));
}

}  // namespace talweg
