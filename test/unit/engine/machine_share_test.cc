#include "server/engine/machine_share.h"

#include "gtest/gtest.h"
#include "lib/base/units.h"
#include "test/support/programs.h"

namespace mlird::testing {
namespace {

MachineShare ShareUnder(const std::vector<std::pair<std::string, std::string>>& files) {
  const TempFolder root;
  for (const auto& [name, text] : files) root.Write(name, text);
  return FindMachineShare(root.path());
}

TEST(MachineShareTest, TheTightestOfNestedGroupsHolds) {
  const MachineShare share = ShareUnder({{"proc/self/cgroup", "0::/a/b/c\n"},
                                         {"sys/fs/cgroup/a/memory.max", "209715200\n"},
                                         {"sys/fs/cgroup/a/b/memory.max", "104857600\n"},
                                         {"sys/fs/cgroup/a/b/c/memory.max", "max\n"},
                                         {"sys/fs/cgroup/a/cpu.max", "50000 100000\n"},
                                         {"sys/fs/cgroup/a/b/cpu.max", "max 100000\n"}});
  EXPECT_EQ(share.memory_bytes, 100 * kMiB);
  EXPECT_EQ(share.cores, 1);
}

TEST(MachineShareTest, Version1CountsAlsoWhereAContainerSeesOnlyItsOwnGroup) {
  const MachineShare share =
      ShareUnder({{"proc/self/cgroup", "5:memory:/docker/1\n4:cpu,cpuacct:/docker/1\n"},
                  {"sys/fs/cgroup/memory/memory.limit_in_bytes", "104857600\n"},
                  {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "100000\n"},
                  {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"}});
  EXPECT_EQ(share.memory_bytes, 100 * kMiB);
  EXPECT_EQ(share.cores, 1);
}

TEST(MachineShareTest, AGroupWithoutLimitsLeavesTheWholeMachine) {
  const MachineShare share =
      ShareUnder({{"proc/self/cgroup", "5:memory:/\n4:cpu:/\n"},
                  {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n"},
                  {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"},
                  {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}});
  EXPECT_EQ(share.memory_bytes, ShareUnder({}).memory_bytes);
  EXPECT_EQ(share.cores, ShareUnder({}).cores);
}

}  // namespace
}  // namespace mlird::testing
