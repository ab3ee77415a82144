#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace rouse {

// Whom a process runs as.
struct Account {
  std::string name;  // The number, for a user that the system does not list.
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;  // Sorted.
  std::string home;

  bool operator==(const Account&) const = default;
};

}  // namespace rouse
