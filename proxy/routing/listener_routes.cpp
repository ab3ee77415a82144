#include "proxy/routing/listener_routes.h"

namespace rouse::proxy {

HostRoutes::Found ListenerRoutes::find(Request& request, MatchBudget& budget) const {
  HostRoutes::Found found;
  bool passed_guards = false;
  const HostRoutes* host = hosts_.find(request.head.authority, [&](const HostRoutes& each) {
    found = each.find(request, budget);
    const bool decides = found.route != nullptr || found.objection != HostRoutes::Objection::none;
    passed_guards = passed_guards || (!decides && each.has_guards());
    return decides;
  });
  if (passed_guards && found.route != nullptr && found.models.host == nullptr) {
    return check_by_narrower_hosts(*host, *found.route, request, budget);
  }
  return found;
}

HostRoutes::Found ListenerRoutes::confirm(const HostRoutes& host, const Route& route,
                                          Request& request, MatchBudget& budget) const {
  if (HostRoutes::Found found = host.confirm(route, request, budget); found.route == nullptr) {
    return found;
  }
  return check_by_narrower_hosts(host, route, request, budget);
}

// Or "/Admin" would slip past the guard of "/admin" to a wider host's "/", and so to its backend.
HostRoutes::Found ListenerRoutes::check_by_narrower_hosts(const HostRoutes& host,
                                                          const Route& route,
                                                          const Request& request,
                                                          MatchBudget& budget) const {
  const HostRoutes* last = hosts_.find(request.head.authority, [&](const HostRoutes& each) {
    return &each == &host || each.is_evaded_through(route, request, budget);
  });
  if (budget.exhausted()) {
    return {.objection = HostRoutes::Objection::too_costly};
  }
  if (last != &host) {
    return {.objection = HostRoutes::Objection::evades_guard};
  }
  return {.route = &route};
}

const Route* ListenerRoutes::find_tunnel(std::string_view server_name) const {
  const HostRoutes* host = hosts_.find(server_name);
  return host != nullptr ? host->passthrough() : nullptr;
}

std::vector<const Route*> ListenerRoutes::certificate_routes(std::string_view server_name) const {
  std::vector<const Route*> routes;
  hosts_.find(server_name, [&routes](const HostRoutes& each) {
    each.list_certificate_routes(routes);
    return false;
  });
  return routes;
}

}  // namespace rouse::proxy
