#include "config/route_set.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "config/auth_headers.h"
#include "config/model/config.h"
#include "config/model/route_options.h"

namespace rouse::config {
namespace {

// It outlasts a reload that changes anything but the route's match.
std::string rate_scope_of(const Service& service, const Route& route) {
  std::string scope = fmt::format("{} {} {} {} {} {}", service.name, route.host, route.path,
                                  route.exact, fmt::join(route.methods, ","), route.regex);
  for (const auto* matchers : {&route.headers, &route.query}) {
    scope += '\0';
    for (const auto& [name, value] : *matchers) {
      scope += fmt::format("{}={}\n", name, value);
    }
  }
  // Its aliases may change.
  return route.models.empty() ? scope : scope + '\0' + route.models.front();
}

SharedValue<RouteOptions> options_in_force(const Route& route, const Service& service) {
  RouteOptions options = route.options->over(*service.route_options);
  options.off = {};
  if (options.rate) {
    options.rate_scope = route.options->rate ? rate_scope_of(service, route) : service.name;
  }
  return options == RouteOptions{} ? SharedValue<RouteOptions>() : SharedValue(std::move(options));
}

}  // namespace

std::vector<std::shared_ptr<const Service>> services_of(const std::shared_ptr<const Config>& file) {
  std::vector<std::shared_ptr<const Service>> services;
  services.reserve(file->services.size());
  for (const Service& service : file->services) {
    services.emplace_back(file, &service);
  }
  return services;
}

RouteSet routes_of(const Config& file) { return routes_of(std::make_shared<const Config>(file)); }

RouteSet routes_of(const std::shared_ptr<const Config>& file) {
  RouteSet set{.services = services_of(file)};
  for (const Service& service : file->services) {
    const SharedValue<RouteOptions> shared = options_in_force({}, service);
    for (const Route& route : service.routes) {
      set.routes.push_back({.route = route, .service = service.name});
      set.routes.back().route.options =
          *route.options == RouteOptions{} ? shared : options_in_force(route, service);
    }
    withhold_auth_headers(std::span(set.routes).last(service.routes.size()));
  }
  return set;
}

RouteSet merge(std::span<const RouteSet* const> sources) {
  RouteSet all;
  size_t routes = 0;
  for (const RouteSet* source : sources) {
    routes += source->routes.size();
  }
  all.routes.reserve(routes);
  for (const RouteSet* source : sources) {
    const auto earlier = std::exchange(all.services, {});
    std::ranges::merge(earlier, source->services, std::back_inserter(all.services), {},
                       &Service::name, &Service::name);
    all.routes.insert(all.routes.end(), source->routes.begin(), source->routes.end());
    all.private_ports.insert(all.private_ports.end(), source->private_ports.begin(),
                             source->private_ports.end());
    all.gateway_ports.insert(all.gateway_ports.end(), source->gateway_ports.begin(),
                             source->gateway_ports.end());
    all.left_out.insert(source->left_out.begin(), source->left_out.end());
  }
  std::ranges::sort(all.private_ports, {}, &PrivatePort::name);
  std::ranges::sort(all.gateway_ports, {}, &GatewayPort::name);
  return all;
}

}  // namespace rouse::config
