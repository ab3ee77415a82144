#pragma once

#include <vector>

#include "config/gateway/owned_service.h"
#include "config/gateway/status_update.h"
#include "kube/events.h"

namespace rouse::config::gateway {

// What the Lease's holder should write to the cluster.
struct Report {
  // Only those that differ. An object that waits for a Secret to be read has none meanwhile, so
  // that a restart does not make its conditions flicker.
  std::vector<StatusUpdate> statuses;
  // All that should exist. That of a Gateway without a usable port is not here, and keeps its
  // address until the Gateway is mended.
  std::vector<OwnedService> services;
  std::vector<kube::Reference> abandoned;  // Services whose Gateways are now another controller's.

  bool operator==(const Report&) const = default;
};

}  // namespace rouse::config::gateway
