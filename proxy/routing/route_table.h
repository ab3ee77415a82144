#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/non_copyable.h"
#include "config/model/route.h"
#include "proxy/routing/gateway_listeners.h"
#include "proxy/routing/host_routes.h"
#include "proxy/routing/route.h"
#include "proxy/routing/text_map.h"

namespace rouse::proxy {

// Finds a request's route, in a time that grows only with the patterns of its host.
class RouteTable : NonCopyable {
 public:
  using MakeFilters = std::function<Filters(const config::Route&)>;

  // All that an intercepted Service's port leads to.
  struct Scope {
    HostRoutes routes;
    std::string service;
    bool guarded = false;  // A route turns some requests away.
  };

  // Every regex must be one that Pattern takes. Without `make_tls`, no Gateway terminates TLS.
  RouteTable(config::RouteSet routes, const MakeFilters& make_filters,
             const GatewayListeners::MakeTls& make_tls = nullptr);

  // The exact host, else a wildcard, else the routes without a host.
  [[nodiscard]] const HostRoutes& find_host(std::string_view authority) const;
  // Null if there is no such port now.
  [[nodiscard]] const Scope* find_scope(std::string_view private_port) const;
  // Without listeners if there is no such port now.
  [[nodiscard]] const GatewayListeners& find_gateway_port(std::string_view name) const;
  // Null unless the route is a Gateway's.
  [[nodiscard]] const ListenerRoutes* listener_of(const Route& route) const;
  // For the connections of a `tcp` listener. Null unless the service has `allow` or `deny`.
  [[nodiscard]] const Route* find_tunnel(std::string_view service) const;
  // The routes with auth.client_certificate that a TLS connection for this name may reach. Without
  // a name: those without a host, and those whose host is an address.
  [[nodiscard]] std::vector<const Route*> certificate_routes(std::string_view server_name) const;
  [[nodiscard]] bool has_passthrough() const { return has_passthrough_; }

 private:
  void add_gateway_port(const config::GatewayPort& port, const GatewayListeners::MakeTls& make_tls);
  void add(std::shared_ptr<const Route> route);
  HostRoutes& host_for(const Route& route);
  void finish_models(const MakeRoute& make_route);

  std::vector<std::shared_ptr<const Route>> routes_;
  TextMap<HostRoutes> hosts_;  // "*.a.test" is under ".a.test", which no host can be.
  HostRoutes any_host_;
  TextMap<Scope> scopes_;
  TextMap<GatewayListeners> gateway_ports_;
  TextMap<ListenerRoutes*> gateway_scopes_;
  TextMap<std::shared_ptr<const Route>> tunnels_;  // By service.
  std::vector<const Route*> certificate_routes_of_addresses_;
  bool has_passthrough_ = false;
};

}  // namespace rouse::proxy
