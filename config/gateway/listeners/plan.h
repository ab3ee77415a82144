#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "config/cluster/problems.h"
#include "config/gateway/objects/gateway.h"
#include "config/model/gateway_port.h"

// What one round makes of a Gateway. It points into the objects.
namespace rouse::config::gateway {

struct ListenerPlan {
  // What routes have made of one of its hosts.
  struct Host {
    Kind kind;  // That of the oldest.
    size_t patterns = 0;
  };

  const Gateway::Listener* spec;
  std::string scope;
  std::optional<Problem> conflict;
  std::optional<Problem> refusal;  // Why it is not accepted, which a conflict is too.
  std::optional<Problem> unresolved;
  bool open = false;

  // Routes fill these in.
  unsigned attached_routes = 0;
  std::unordered_map<std::string_view, Host> hosts;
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
