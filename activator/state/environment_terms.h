#pragma once

#include <optional>
#include <string>

#include "activator/gate/endpoint_snapshot.h"
#include "activator/state/lifecycle.h"

namespace rouse::activator {

// What an environment asks of one of its workloads, and allows it.
struct EnvironmentTerms {
  using Passage = EndpointSnapshot::Passage;

  std::string name;
  Passage passage = Passage::open;
  std::optional<Instant> waking_since;  // Of the whole, while requests wait for that.
  lifecycle::Demand demand = lifecycle::Demand::none;
  bool closed = false;  // It is going to sleep, so no wake begins.

  Instant idle_at = end_of_time;  // Of the whole. The workload keeps a replica until then.
  // Whether it is idle must be found out after this.
  Instant asked_at;
  // Until then, calls from other members keep it from being found idle, and then from being
  // stopped.
  Instant calls_count_until = end_of_time;
  bool may_stop = false;

  bool operator==(const EnvironmentTerms&) const = default;
};

}  // namespace rouse::activator
