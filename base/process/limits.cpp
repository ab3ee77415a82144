#include "base/process/limits.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <system_error>
#include <thread>

#include "base/files/file.h"
#include "base/text/text.h"

namespace rouse {
namespace {

// Set once the limit has been raised.
std::optional<rlimit>& original_descriptor_limit() {
  static std::optional<rlimit> original;
  return original;
}

std::string read_if_present(const std::filesystem::path& path) {
  try {
    return read_file(path);
  } catch (const std::system_error&) {
    return {};
  }
}

// Version 2 has "QUOTA PERIOD" in one file, and version 1 a file for each. No limit is "max" or -1.
std::optional<double> quota_of(const std::filesystem::path& group, bool version_2) {
  const std::string text = version_2 ? read_if_present(group / "cpu.max")
                                     : read_if_present(group / "cpu.cfs_quota_us") + ' ' +
                                           read_if_present(group / "cpu.cfs_period_us");
  std::string_view rest = text;
  const auto quota = parse_number<uint64_t>(trim(take_until(rest, ' ')));
  const auto period = parse_number<uint64_t>(trim(rest));
  if (!quota || !period || *period == 0) {
    return std::nullopt;
  }
  return static_cast<double>(*quota) / static_cast<double>(*period);
}

std::optional<double> memory_limit_of(const std::filesystem::path& group, bool version_2) {
  return parse_real(
      trim(read_if_present(group / (version_2 ? "memory.max" : "memory.limit_in_bytes"))));
}

std::optional<double> lowest_limit(std::string_view membership, const std::filesystem::path& mount,
                                   const std::string& controller, decltype(quota_of) limit_of) {
  std::optional<double> lowest;
  while (!membership.empty()) {
    std::string_view line = take_until(membership, '\n');  // "ID:CONTROLLERS:PATH"
    take_until(line, ':');
    const std::string controllers(take_until(line, ':'));
    const bool version_2 = controllers.empty();
    if (!version_2 && (',' + controllers + ',').find(',' + controller + ',') == std::string::npos) {
      continue;
    }
    // A container may see its own group as the root, under a path that only the host has.
    std::filesystem::path group = version_2 ? mount : mount / controller;
    while (!line.empty()) {
      group /= take_until(line, '/');
      if (const auto limit = limit_of(group, version_2)) {
        lowest = std::min(*limit, lowest.value_or(*limit));
      }
    }
  }
  return lowest;
}

}  // namespace

size_t raise_descriptor_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  original_descriptor_limit() = original_descriptor_limit().value_or(limit);
  const rlimit raised{.rlim_cur = limit.rlim_max, .rlim_max = limit.rlim_max};
  return ::setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

void restore_descriptor_limit(pid_t child) {
  if (const auto& original = original_descriptor_limit()) {
    ::prlimit(child, RLIMIT_NOFILE, &*original, nullptr);
  }
}

std::optional<double> cgroup_cpu_quota(std::string_view membership,
                                       const std::filesystem::path& mount) {
  return lowest_limit(membership, mount, "cpu", quota_of);
}

std::optional<double> cgroup_memory_limit(std::string_view membership,
                                          const std::filesystem::path& mount) {
  return lowest_limit(membership, mount, "memory", memory_limit_of);
}

size_t affordable_buffer_bytes() {
  const auto machine = static_cast<double>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  rlimit address_space{};
  ::getrlimit(RLIMIT_AS, &address_space);
  const double limit = std::min(
      cgroup_memory_limit(read_if_present("/proc/self/cgroup"), "/sys/fs/cgroup").value_or(machine),
      static_cast<double>(address_space.rlim_cur));
  // A limit beyond the machine is none, which is also how version 1 says so.
  return static_cast<size_t>(limit < machine ? limit / 2 : machine / 4);
}

unsigned usable_cpus() {
  cpu_set_t allowed{};
  double cpus = ::sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                    ? static_cast<unsigned>(CPU_COUNT(&allowed))
                    : std::thread::hardware_concurrency();
  if (const auto quota = cgroup_cpu_quota(read_if_present("/proc/self/cgroup"), "/sys/fs/cgroup")) {
    cpus = std::min(cpus, std::ceil(*quota));
  }
  return std::max(1U, static_cast<unsigned>(cpus));
}

}  // namespace rouse
