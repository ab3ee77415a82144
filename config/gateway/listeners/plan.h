#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "config/cluster/problems.h"
#include "config/gateway/objects/gateway.h"
#include "config/model/gateway_port.h"

// What one round makes of a Gateway. It points into the objects.
namespace rouse::config::gateway {

struct ListenerPlan {
  const Gateway::Listener* spec;
  std::string scope;
  std::optional<Problem> conflict;
  std::optional<Problem> refusal;  // Why it is not accepted, which a conflict is too.
  std::optional<Problem> unresolved;
  bool open = false;

  unsigned attached_routes = 0;  // Routes fill it in.
};

struct GatewayPlan {
  const Gateway* spec;
  std::optional<Problem> refusal;
  std::vector<ListenerPlan> listeners;
  std::vector<GatewayPort> ports;  // By number.
  bool pending = false;            // A certificate has not been read yet.
};

// By namespace and name.
using GatewayPlans = std::map<std::pair<std::string_view, std::string_view>, GatewayPlan>;

}  // namespace rouse::config::gateway
