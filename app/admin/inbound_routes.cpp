#include "app/admin/inbound_routes.h"

#include <algorithm>
#include <optional>

#include "config/model/config.h"
#include "config/model/route_options.h"

namespace rouse::app {
namespace {

// Unset if the route never leads there.
std::optional<double> share_of_route(const std::string& service, const config::RouteEntry& entry) {
  const std::optional<config::Split>& split = entry.route.options->split;
  if (!split) {
    return entry.service == service ? std::optional(1.0) : std::nullopt;
  }
  double total = split->invalid;
  for (const auto& [name, weight] : split->weights) {
    total += weight;
  }
  if (const auto weight = split->weights.find(service); weight != split->weights.end()) {
    return weight->second / std::max(total, 1.0);
  }
  return std::ranges::count(split->rules, service, &config::SplitRule::service) > 0
             ? std::optional(0.0)
             : std::nullopt;
}

std::string_view kind_of_route(const config::RouteEntry& entry, const config::RouteSet& source) {
  using Mode = config::GatewayListener::Mode;
  for (const config::GatewayPort& port : source.gateway_ports) {
    const auto listener =
        std::ranges::find(port.listeners, entry.scope, &config::GatewayListener::scope);
    if (listener != port.listeners.end() && listener->mode > Mode::https) {
      return listener->mode == Mode::passthrough ? "passthrough" : "tcp";
    }
  }
  return entry.route.passthrough ? "passthrough" : "http";
}

void add_inbound_routes(const std::string& service, const config::RouteSet& source,
                        std::vector<InboundRoute>& routes) {
  for (const config::RouteEntry& entry : source.routes) {
    const auto add = [&](double share, bool mirror) {
      routes.push_back({kind_of_route(entry, source), entry.scope, entry.route, share, mirror});
    };
    const auto add_mirror = [&](const config::Mirror& mirror) {
      if (mirror.service == service) {
        add(mirror.percent / 100, true);
      }
    };
    if (entry.action != config::RouteEntry::Action::forward) {
      continue;
    }
    if (const std::optional<double> share = share_of_route(service, entry)) {
      add(*share, false);
    }
    const config::RouteOptions& options = *entry.route.options;
    if (options.mirror) {
      add_mirror(*options.mirror);
    }
    std::ranges::for_each(options.more_mirrors, add_mirror);
  }
  for (const config::PrivatePort& port : source.private_ports) {
    if (port.target == service && port.traffic == config::PrivatePort::Traffic::tunnels) {
      routes.push_back({.kind = "tcp", .via = port.name});
    }
  }
}

}  // namespace

std::vector<InboundRoute> routes_to(const std::string& service,
                                    const std::shared_ptr<const config::Config>& file,
                                    const config::RouteSet* of_cluster) {
  std::vector<InboundRoute> routes;
  add_inbound_routes(service, config::routes_of(file), routes);
  if (of_cluster != nullptr) {
    add_inbound_routes(service, *of_cluster, routes);
  }
  for (const config::Listener& listener : file->listeners) {
    if (listener.tcp == service) {
      routes.push_back({.kind = "tcp", .via = listener.address.text()});
    }
  }
  return routes;
}

}  // namespace rouse::app
