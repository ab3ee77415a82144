#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/event/background.h"

namespace rouse::app {

// Who has sent a request to the admin port.
struct Requester {
  std::string name;  // For the log: "alice (uid 1000)".
  // It may give orders, and read what backends print.
  bool is_operator = false;
};

// In a user namespace, the kernel shows all users or groups from outside it under this one ID,
// usually 65534, which therefore proves nothing. `kind` is "uid" or "gid".
std::optional<uint32_t> id_of_the_unmapped(std::string_view kind);

// Finds out who a user of this machine is. The operators are root, rouse's own user, and the
// members of its primary group. Its other groups, such as `video`, are shared with strangers.
class LocalUsers {
 public:
  using Callback = std::function<void(const Requester&)>;

  explicit LocalUsers(Loop& loop) : loop_(loop) {}

  // Calls back, perhaps at once, unless this is destroyed first.
  void look_up(uid_t user, Callback callback);

 private:
  // One for all of a user's requests, so that nobody can fill the thread pool.
  struct Lookup {
    std::vector<Callback> callbacks;
    std::optional<Background<Requester>> work;
  };

  Loop& loop_;
  std::map<uid_t, Lookup> lookups_;
};

}  // namespace rouse::app
