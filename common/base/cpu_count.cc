#include "common/base/cpu_count.h"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"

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

// In a container the mount itself may be the group, and the folders below it are then absent.
double TightestQuota(fs::path folder, const fs::path& group) {
  double quota = QuotaOf(folder);
  for (const fs::path& part : group.relative_path()) {
    folder /= part;
    quota = std::min(quota, QuotaOf(folder));
  }
  return quota;
}

}  // namespace

int UsableCpus(const fs::path& root) {
  double cpus = CpusInAffinityMask();
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    // "id:controllers:path". v2 lists no controllers; v1 mounts each list under its own name.
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const std::vector<std::string> controllers = absl::StrSplit(fields[1], ',');
    if (fields[1].empty() || std::ranges::count(controllers, "cpu") > 0) {
      cpus = std::min(cpus, TightestQuota(root / "sys/fs/cgroup" / fields[1], fields[2]));
    }
  }
  return static_cast<int>(std::ceil(cpus));
}

}  // namespace talweg
