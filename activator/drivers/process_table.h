#pragma once

#include <sys/types.h>

#include <vector>

namespace rouse::activator {

struct ProcessEntry {
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t group = 0;
  pid_t session = 0;
  bool zombie = false;
};

// Every process that /proc shows. It is not read in one instant.
std::vector<ProcessEntry> list_processes();

std::vector<ProcessEntry> list_descendants(pid_t ancestor);

}  // namespace rouse::activator
