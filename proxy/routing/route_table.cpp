#include "proxy/routing/route_table.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "base/net/address.h"
#include "base/text/text.h"
#include "config/model/route_options.h"
#include "config/model/service.h"
#include "proxy/http/head.h"

namespace rouse::proxy {

RouteTable::RouteTable(config::RouteSet routes, const MakeFilters& make_filters,
                       const GatewayListeners::MakeTls& make_tls) {
  const auto make_route = [&](config::RouteEntry entry) {
    const auto service =
        std::ranges::lower_bound(routes.services, entry.service, {}, &config::Service::name);
    Filters filters = make_filters(entry.route);
    return std::make_shared<const Route>(std::move(entry),
                                         static_cast<size_t>(service - routes.services.begin()),
                                         std::move(filters));
  };
  for (const config::PrivatePort& port : routes.private_ports) {
    if (port.traffic != config::PrivatePort::Traffic::gateway) {
      scopes_[port.name].service = port.target;
    }
  }
  for (const config::GatewayPort& port : routes.gateway_ports) {
    add_gateway_port(port, make_tls);
  }
  routes_.reserve(routes.routes.size());
  for (config::RouteEntry& entry : routes.routes) {
    add(make_route(std::move(entry)));
  }
  finish_models(make_route);
  for (const auto& route : routes_) {
    if (const std::string& host = route->route.host; route->overlay && route->scope.empty()) {
      const auto wildcard = hosts_.find(host.substr(std::min(host.find('.'), host.size())));
      hosts_.at(host).lay_over(wildcard == hosts_.end() ? any_host_ : wildcard->second);
    }
  }
  for (const auto& service : routes.services) {
    if (const config::RouteOptions& options = *service->route_options;
        options.allow || options.deny) {
      const SharedValue addresses(
          config::RouteOptions{.allow = options.allow, .deny = options.deny});
      tunnels_.emplace(service->name,
                       make_route({.route = {.options = addresses}, .service = service->name}));
    }
  }
}

void RouteTable::add_gateway_port(const config::GatewayPort& port,
                                  const GatewayListeners::MakeTls& make_tls) {
  GatewayListeners& listeners = gateway_ports_[port.name];
  for (const config::GatewayListener& listener : port.listeners) {
    gateway_scopes_[listener.scope] =
        &listeners.add(listener, make_tls ? make_tls(port, listener) : nullptr);
  }
}

void RouteTable::add(std::shared_ptr<const Route> route) {
  const Route& added = *routes_.emplace_back(std::move(route));
  host_for(added).add(added);
  if (!added.scope.empty()) {
    if (const auto scope = scopes_.find(added.scope); scope != scopes_.end() && added.is_guard()) {
      scope->second.guarded = true;
    }
    return;
  }
  const std::string& host = added.route.host;
  has_passthrough_ = has_passthrough_ || added.route.passthrough;
  if (needs_client_certificate(added.route) && (host.starts_with('[') || Ip::parse(host))) {
    certificate_routes_of_addresses_.push_back(&added);
  }
}

HostRoutes& RouteTable::host_for(const Route& route) {
  const std::string& host = route.route.host;
  if (!route.scope.empty()) {
    const auto listener = gateway_scopes_.find(route.scope);
    return listener != gateway_scopes_.end() ? listener->second->of_host(host)
                                             : scopes_[route.scope].routes;
  }
  return host.empty() ? any_host_ : hosts_[host.substr(host.starts_with('*') ? 1 : 0)];
}

void RouteTable::finish_models(const MakeRoute& make_route) {
  if (std::ranges::all_of(routes_, [](const auto& each) { return each->route.models.empty(); })) {
    return;
  }
  std::set<HostModels*> hosts;
  for (const auto& route : routes_) {
    if (HostModels* models = host_for(*route).models()) {
      hosts.insert(models);
      if (route->route.models.empty()) {
        models->consider_as_fallback(*route);
      }
    }
  }
  for (HostModels* models : hosts) {
    models->finish(make_route);
  }
}

const HostRoutes& RouteTable::find_host(std::string_view authority) const {
  if (hosts_.empty() || authority.starts_with('.')) {
    return any_host_;
  }
  Text lower(host_of(authority));
  std::ranges::transform(lower, lower.begin(), [](char c) { return to_lower(c); });
  const std::string_view host = lower;
  auto found = hosts_.find(host);
  if (const size_t dot = host.find('.'); found == hosts_.end() && dot != std::string_view::npos) {
    found = hosts_.find(host.substr(dot));
  }
  return found == hosts_.end() ? any_host_ : found->second;
}

const RouteTable::Scope* RouteTable::find_scope(std::string_view private_port) const {
  const auto found = scopes_.find(private_port);
  return found == scopes_.end() ? nullptr : &found->second;
}

const GatewayListeners& RouteTable::find_gateway_port(std::string_view name) const {
  static const GatewayListeners none{};
  const auto found = gateway_ports_.find(name);
  return found == gateway_ports_.end() ? none : found->second;
}

const ListenerRoutes* RouteTable::listener_of(const Route& route) const {
  const auto found = gateway_scopes_.find(route.scope);
  return found == gateway_scopes_.end() ? nullptr : found->second;
}

const Route* RouteTable::find_tunnel(std::string_view service) const {
  const auto found = tunnels_.find(service);
  return found == tunnels_.end() ? nullptr : found->second.get();
}

std::vector<const Route*> RouteTable::certificate_routes(std::string_view server_name) const {
  std::vector<const Route*> found;
  if (is_authority(server_name)) {
    find_host(server_name).list_certificate_routes(found);
  } else {
    found = certificate_routes_of_addresses_;
    any_host_.list_certificate_routes(found);
  }
  return found;
}

}  // namespace rouse::proxy
