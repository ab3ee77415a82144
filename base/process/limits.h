#pragma once

#include <sys/types.h>

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string_view>

namespace rouse {

// Raises the soft limit on open descriptors to the hard one, and returns it.
size_t raise_descriptor_limit();

// Gives a child (0 for the caller) the limit that rouse was started with: a program that uses
// select() breaks above 1,024. It is safe between fork and exec.
void restore_descriptor_limit(pid_t child);

// The CPUs that rouse may run on, or its cgroup's quota rounded up if that is lower.
unsigned usable_cpus();

// The lowest quota, in CPUs, of a process's cgroups and their ancestors. `membership` is the text
// of /proc/PID/cgroup, and `mount` is where the hierarchies are.
std::optional<double> cgroup_cpu_quota(std::string_view membership,
                                       const std::filesystem::path& mount);

// Half of the memory that rouse's cgroup or its address space allows, whichever is less. If
// neither has a limit, a quarter of the machine's.
size_t affordable_buffer_bytes();

// As cgroup_cpu_quota(), in bytes.
std::optional<double> cgroup_memory_limit(std::string_view membership,
                                          const std::filesystem::path& mount);

}  // namespace rouse
