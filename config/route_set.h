#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "config/model/fwd.h"
#include "config/model/gateway_port.h"
#include "config/model/private_port.h"
#include "config/model/route.h"

namespace rouse::config {

// A route with all of its options, and where it leads.
struct RouteEntry {
  // A route without a service keeps its requests from going to a wider route.
  enum class Action : uint8_t {
    forward,
    refuse,      // 404. It guards its path, however that is spelt.
    no_backend,  // 503.
  };

  Route route;
  Action action = Action::forward;
  std::string service;  // To forward to, of the same RouteSet.
  // Its host is a name, whose other requests go by the wildcard or the routes without a host.
  bool overlay = false;
  // The only private port or GatewayListener that it is for. Empty: every listener of the file.
  std::string scope;

  bool operator==(const RouteEntry&) const = default;
};

// What one source of routes gives: the file, or a cluster's objects.
struct RouteSet {
  std::vector<std::shared_ptr<const Service>> services;  // By name.
  std::vector<RouteEntry> routes;                        // Of two that match alike, the first wins.
  std::vector<PrivatePort> private_ports;                // By name.
  // The workloads in environments that are no members, as "shop/Deployment/web". Their calls are
  // requests from outside.
  std::set<std::string> left_out{};
  std::vector<GatewayPort> gateway_ports{};  // By name.

  bool operator==(const RouteSet&) const = default;
};

// They are not copies, so each keeps all of `file` in memory.
std::vector<std::shared_ptr<const Service>> services_of(const std::shared_ptr<const Config>& file);
RouteSet routes_of(const std::shared_ptr<const Config>& file);
RouteSet routes_of(const Config& file);

// An earlier source wins. No two have a service of the same name.
RouteSet merge(std::span<const RouteSet* const> sources);

}  // namespace rouse::config
