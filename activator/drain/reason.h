#pragma once

#include <cstdint>
#include <optional>

#include "activator/members/order.h"
#include "activator/state/keep_awake.h"

namespace rouse::activator {

// Why replicas are to go. Where several hold, the last one here counts.
enum class DrainReason : uint8_t {
  idle,          // The scaler wants fewer.
  outdated,      // All, for new settings, at a moment when that cuts nothing.
  unresponsive,  // Those that have stopped answering.
  unresumable,   // All, since a pause or a resume has failed for good.
  restart,       // All, to start again. As for new settings, but a person waits for it.
  eviction,      // All, for room in a pool. It is given up at its deadline.
  person,        // All. It is given up at its deadline, unless it has force.
  removal,       // All, since their service or rouse is ending.
};

struct SleepOrder {
  DrainReason reason = DrainReason::person;  // Or restart, or eviction.
  bool force = false;  // Passes over busy checks, and cuts requests at the deadline.
  Instant deadline;
  bool doze = false;  // For an eviction: they are paused rather than stopped.
};

// What a drain of all replicas has found.
struct DrainFindings {
  const Usage& usage;
  const KeepAwake& keep_awake;
  bool busy = false;
  bool never_used = false;  // Nothing has been ready.
  Instant now;
};

// What stands against a drain for that reason. `order` is that of a restart, an eviction or a
// person. Where only some replicas go, each is weighed by itself, and this finds nothing.
std::optional<OrderRefusal> objection_to(DrainReason reason, const SleepOrder& order,
                                         const DrainFindings& found);

}  // namespace rouse::activator
