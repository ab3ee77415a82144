#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "config/gateway/objects/gateway.h"
#include "config/gateway/objects/policies.h"
#include "config/gateway/objects/route.h"
#include "kube/labels.h"

namespace rouse::config::gateway {

// Gateway API's part of a Snapshot: the objects of every controller, in any order.
struct Objects {
  std::vector<const GatewayClass*> classes;
  std::vector<const Gateway*> gateways;
  std::vector<const RouteObject*> routes;
  std::vector<const ReferenceGrant*> grants;
  std::vector<const BackendTlsPolicy*> tls_policies;
  // No selector admits a namespace that is not here.
  std::map<std::string_view, const kube::Labels*> namespace_labels;
};

}  // namespace rouse::config::gateway
