#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "proxy/filters/match_budget.h"
#include "proxy/http/request.h"
#include "proxy/routing/host_index.h"
#include "proxy/routing/host_routes.h"

namespace rouse::proxy {

// The routes of a Gateway's listener. Unlike on a listener of the file, a request that no route of
// its host matches goes on to those of the wider hosts.
class ListenerRoutes {
 public:
  HostRoutes& of_host(const std::string& host) { return hosts_[host]; }

  // Both are as in HostRoutes.
  [[nodiscard]] HostRoutes::Found find(Request& request, MatchBudget& budget) const;
  [[nodiscard]] HostRoutes::Found confirm(const HostRoutes& host, const Route& route,
                                          Request& request, MatchBudget& budget) const;

  // A TCP connection has no name. Null if there is none.
  [[nodiscard]] const Route* find_tunnel(std::string_view server_name) const;
  // Those with auth.client_certificate that a TLS connection for this name may reach.
  [[nodiscard]] std::vector<const Route*> certificate_routes(std::string_view server_name) const;

 private:
  [[nodiscard]] HostRoutes::Found check_by_narrower_hosts(const HostRoutes& host,
                                                          const Route& route,
                                                          const Request& request,
                                                          MatchBudget& budget) const;

  HostIndex<HostRoutes> hosts_;
};

}  // namespace rouse::proxy
