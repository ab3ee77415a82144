#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "activator/drivers/devices.h"
#include "base/time/time.h"
#include "config/model/pool.h"

// Who gets a pool's room, and who must make way. It is a pure function of the members and the time.
namespace rouse::activator {

// How long a wake waits before a member in use is drained for it, and so each member's least turn.
inline constexpr Duration pool_turn = 30s;
// How long a wake would rather wait for another member than end one that keeps its state by dozing.
inline constexpr Duration wait_to_spare_state = 10s;

// To the plan, each device is a resource of which there is one. No user's resource has a space.
inline constexpr std::string_view device_prefix = "device ";
inline std::string resource_of(const std::string& device) {
  return std::string(device_prefix) + device;
}

struct Occupant {
  // Each of these is for all of its backends together, and has no amount of 0.
  config::Resources held;     // By those that exist or have been granted.
  config::Resources staying;  // Once the stops or the pause that are under way have ended.
  std::optional<config::Resources> dozing;  // What a doze would leave of that, if it can doze now.
  bool keeps_state = false;                 // It dozes or could, so a stop loses more than time.
  Devices parked_on;                        // It has given them up, and needs them to resume.

  std::optional<Instant> waiting_since;
  // For one more backend. For a resume: all that it lacks, which names its devices.
  config::Resources use;
  unsigned any_devices = 0;  // For one more backend.
  unsigned wanted = 1;       // By the wake that waits.
  Devices shunned;           // Its dependants are parked on them, and could never evict it.

  bool evictable = false;  // Now or later.
  // By a wake that has yet to start. Only an older one may evict it, or each would undo the other.
  Instant needed_since = end_of_time;
  Instant last_use;
  Instant idle_enough_at = end_of_time;
  Instant drainable_since = end_of_time;  // When its wake ended, or a drain of it was given up.

  bool operator==(const Occupant&) const = default;
};

struct PoolGrant {
  unsigned backends = 0;
  std::vector<Devices> devices;  // Of each, if the pool has any.
};

struct PoolPlan {
  struct Victim {
    size_t place = 0;
    bool dozes = false;  // Otherwise it is stopped.
  };
  // For one wake or resume that waits. Occupants are named by their places.
  struct Verdict {
    size_t waiter = 0;
    PoolGrant granted;
    bool feasible = true;         // It would fit if all that can make way did.
    std::vector<Victim> victims;  // Beside those that are already leaving.
    Instant due;                  // When all of them may be evicted.
  };

  std::vector<Verdict> verdicts;  // The oldest first.
  config::Resources spare;        // What is free and promised to no wake. It may be negative.
};

PoolPlan plan_pool(const config::Pool& pool, const std::vector<Occupant>& occupants, Instant now);

// What is spare for the `wanted` further backends of `grower`.
PoolGrant plan_pool_growth(const config::Pool& pool, const std::vector<Occupant>& occupants,
                           Instant now, const Occupant& grower);

// How many backends that each take `use` fit into `room`, which is part of `capacity`.
unsigned backends_within(const config::Resources& room, const config::Resources& capacity,
                         const config::Resources& use);

double amount_of(const config::Resources& resources, const std::string& name);

}  // namespace rouse::activator
