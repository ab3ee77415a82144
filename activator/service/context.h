#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <vector>

#include "activator/service/readiness.h"
#include "activator/status/journal.h"
#include "activator/workload/workloads.h"
#include "base/event/loop.h"
#include "base/quota.h"
#include "config/model/fwd.h"

namespace rouse::activator {

// What all services have in common. It must outlive them.
struct Context {
  Executor& control;
  std::vector<Executor*> workers;
  Quota& held_bytes;
  Quota& backend_connections;
  Workloads& workloads;
  Readiness::StartProber start_prober;
  std::function<std::shared_ptr<EndpointSource>(const config::Service&)> open_source;
  // Otherwise its driver would find nothing until it is asked for a start, and is opened only then.
  std::function<bool(const config::Service&)> needs_driver_at_rest = [](const config::Service&) {
    return true;
  };
  // The client connections that held requests keep open. Its limit is that of all connections.
  mutable Quota held_connections{std::numeric_limits<size_t>::max()};
  mutable HistoryRoom history_room{};
  // Takes mail for the control loop that is only written down there, and decides nothing.
  Executor& bookkeeper = control;
  // A service with those settings may have changed, or gone. It must only schedule work.
  std::function<void(const config::Service&, State)> on_news = [](const config::Service&, State) {};
};

}  // namespace rouse::activator
