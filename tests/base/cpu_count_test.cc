#include "common/base/cpu_count.h"

#include <gtest/gtest.h>
#include <sched.h>

#include <thread>

#include "tests/support/scratch_folder.h"

namespace talweg {
namespace {

TEST(CpuCountTest, HeedsTheAffinityMask) {
  const ScratchFolder root;
  std::jthread([&] {
    cpu_set_t mask{};
    CPU_SET(sched_getcpu(), &mask);
    ASSERT_EQ(sched_setaffinity(0, sizeof mask, &mask), 0);
    EXPECT_EQ(UsableCpus(root.path()), 1);
  }).join();
}

TEST(CpuCountTest, HeedsTheQuotaOfAParentInCgroupV2) {
  const ScratchFolder root;
  const int unlimited = UsableCpus(root.path());
  if (unlimited < 2) GTEST_SKIP() << "needs two cores";
  root.Write("proc/self/cgroup", "0::/pods/one\n");
  root.Write("sys/fs/cgroup/pods/one/cpu.max", "max 100000\n");
  EXPECT_EQ(UsableCpus(root.path()), unlimited);
  root.Write("sys/fs/cgroup/pods/cpu.max", "150000 100000\n");
  EXPECT_EQ(UsableCpus(root.path()), 2);
  root.Write("sys/fs/cgroup/pods/cpu.max", "20000 100000\n");
  EXPECT_EQ(UsableCpus(root.path()), 1);
}

TEST(CpuCountTest, HeedsTheQuotaOfAContainerInCgroupV1) {
  const ScratchFolder root;
  const int unlimited = UsableCpus(root.path());
  if (unlimited < 2) GTEST_SKIP() << "needs two cores";
  root.Write("proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/abc\n0::/\n");
  root.Write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  root.Write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(UsableCpus(root.path()), unlimited);
  root.Write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "100000\n");
  EXPECT_EQ(UsableCpus(root.path()), 1);
}

}  // namespace
}  // namespace talweg
