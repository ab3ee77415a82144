#include "base/process/limits.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <string>

namespace rouse {
namespace {

class CgroupQuota : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(mount_); }

  void write(const std::string& file, const std::string& line) const {
    std::filesystem::create_directories((mount_ / file).parent_path());
    std::ofstream(mount_ / file) << line << '\n';
  }

  std::filesystem::path mount_ = testing::TempDir() + "cgroup-" + std::to_string(::getpid());
};

TEST_F(CgroupQuota, IsTheLowestAmongTheAncestors) {
  write("a/cpu.max", "150000 100000");
  write("a/b/cpu.max", "400000 100000");
  write("a/b/c/cpu.max", "max 100000");
  EXPECT_EQ(cgroup_cpu_quota("0::/a/b/c\n", mount_), 1.5);
  EXPECT_EQ(cgroup_cpu_quota("0::/\n", mount_), std::nullopt);
}

TEST_F(CgroupQuota, IsFoundAtTheRootInAContainer) {
  write("cpu.max", "200000 100000");
  EXPECT_EQ(cgroup_cpu_quota("0::/\n", mount_), 2);
}

TEST_F(CgroupQuota, IsReadFromVersion1) {
  write("cpu/cpu.cfs_period_us", "100000");
  write("cpu/cpu.cfs_quota_us", "50000");
  EXPECT_EQ(cgroup_cpu_quota("3:cpuset:/\n2:cpu,cpuacct:/docker/abc\n", mount_), 0.5);
  EXPECT_EQ(cgroup_cpu_quota("3:cpuset:/\n", mount_), std::nullopt);
  write("cpu/cpu.cfs_quota_us", "-1");
  EXPECT_EQ(cgroup_cpu_quota("2:cpu:/\n", mount_), std::nullopt);
}

TEST_F(CgroupQuota, OfMemoryIsReadFromEitherVersion) {
  write("a/memory.max", "268435456");
  write("a/b/memory.max", "max");
  write("memory/c/memory.limit_in_bytes", "1073741824");
  EXPECT_EQ(cgroup_memory_limit("0::/a/b\n", mount_), 256 << 20);
  EXPECT_EQ(cgroup_memory_limit("4:memory:/c\n2:cpu:/\n", mount_), 1 << 30);
  EXPECT_EQ(cgroup_memory_limit("0::/\n", mount_), std::nullopt);
}

}  // namespace
}  // namespace rouse
