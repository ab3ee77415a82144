#pragma once

#include <optional>

#include "activator/drivers/scale_target.h"
#include "base/time/time.h"

namespace rouse::activator {

// What a workload knows and its driver does not, for the process that takes over at an upgrade.
// Both read the same monotonic clock.
struct HandedWorkload {
  std::optional<Instant> last_use;
  std::optional<Instant> pinned_until;
  std::optional<Instant> starting_since;  // In a wake of rouse's own.
  bool wake_ordered = false;
  std::optional<unsigned> last_size;
  std::optional<DozeRecord> doze;
};

}  // namespace rouse::activator
