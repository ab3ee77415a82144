#pragma once

#include <set>
#include <vector>

#include "config/cluster/problems.h"
#include "config/cluster/routing.h"
#include "config/cluster/secrets/secret_state.h"
#include "config/cluster/services/targets.h"
#include "config/cluster/snapshot.h"
#include "config/cluster/standing.h"

namespace rouse::config {

// All that follows from a Snapshot.
struct Translation {
  Routing routing;
  Problems problems;
  // Annotations that nothing uses. Objects are created one by one, so that is often soon over.
  Problems unused;
  std::vector<const kube::Ingress*> ingresses;  // Those of rouse's class, the oldest first.
  Standings standings;                          // Of the same.
  std::set<SecretUse> secrets;                  // Those that are needed.
  std::set<MissingPort> missing_ports;
  HostsByNamespace owners;  // What the HostRecord should say.
};

}  // namespace rouse::config
