#pragma once

#include <vector>

#include "activator/gate/usage.h"

namespace rouse::activator {

// A client that calls at regular intervals, with one request or with several each time.
struct Poller {
  Visit latest;
  Duration period{};

  [[nodiscard]] Instant next_call() const { return latest.time + period; }
};

// Those that still call, the most frequent first.
std::vector<Poller> find_pollers(const std::vector<Visitor>& visitors, Instant now);

}  // namespace rouse::activator
