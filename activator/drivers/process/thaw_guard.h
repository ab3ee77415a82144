#pragma once

#include <sys/types.h>

#include <optional>

#include "base/descriptor.h"
#include "base/process/spawned.h"

namespace rouse::activator {

// Has no "rouse" in it, so that `pkill rouse` leaves it be.
inline constexpr const char* thaw_guard_name = "backend-thawer";

// A supervisor outlives upgrades, so it may be of a release that knew no freezing. For such a one,
// this is a process that thaws its descendants if rouse dies. It holds the supervisor's link open
// until then, so that the stop comes after the thaw. Destroying this kills it.
class ThawGuard : NonCopyable {
 public:
  // The program must call run_supervisor_if_asked(). Throws std::system_error.
  ThawGuard(Loop& loop, pid_t supervisor, int link);
  ~ThawGuard();

 private:
  Descriptor lifeline_;
  std::optional<Spawned> process_;
};

// The main() of that process.
void run_thaw_guard(pid_t supervisor);

}  // namespace rouse::activator
