#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "base/memory/shared_value.h"
#include "config/cluster/problems.h"
#include "config/ingress/hosts/hosts.h"
#include "config/ingress/nginx/profile/profiles.h"
#include "config/ingress/nginx/servers.h"
#include "config/model/route.h"
#include "config/model/route_options.h"
#include "kube/ingress_objects.h"

namespace rouse::config::ingress {

// The regex, methods, query, models and passthrough that an Ingress's `rouse/` annotations ask for.
using MatchOf = std::function<const Route&(const kube::Ingress&)>;

// An Ingress on one of its hosts.
struct Place {
  enum class State : uint8_t { open, tunnel, closed };

  const kube::Ingress* ingress;
  const nginx::Profile* profile;
  const Route* own_match;
  std::string host;
  const nginx::Server* server;
  State state = State::closed;
  SharedValue<RouteOptions> options{};

  // What a path matches here. Throws format::BadValue.
  [[nodiscard]] Route route_for(const kube::Ingress::Path& path, bool is_served) const;
};

// Decides whether an Ingress may be served on a host, given the host's other Ingresses. It lives
// for one round.
class Places {
 public:
  Places(const Hosts& hosts, const nginx::Profiles& profiles, const nginx::Servers& servers,
         const MatchOf& match_of, bool serves_tls, Problems& problems)
      : hosts_(hosts),
        profiles_(profiles),
        servers_(servers),
        match_of_(match_of),
        serves_tls_(serves_tls),
        problems_(problems) {}

  // These two report why not.
  bool may_route(const kube::Ingress& ingress, const std::string& host);
  Place of(const kube::Ingress& ingress, const std::string& host);

  // Whether the default backend of an Ingress with rules also gets the hosts that nobody routes.
  bool may_take_other_hosts(const kube::Ingress& ingress);

  [[nodiscard]] bool asks_for_tunnel(const kube::Ingress& ingress) const;
  [[nodiscard]] bool is_guarded(const kube::Ingress& ingress) const;

 private:
  [[nodiscard]] const nginx::Server& server_of(const std::string& host) const;
  std::string why_no_tunnel(const Place& place);
  bool is_guarded_by_another(const nginx::Server& server, const kube::Ingress& ingress);

  const Hosts& hosts_;
  const nginx::Profiles& profiles_;
  const nginx::Servers& servers_;
  const MatchOf& match_of_;
  bool serves_tls_;
  Problems& problems_;
  std::map<const nginx::Server*, std::ptrdiff_t> guarded_ingresses_;  // Tunnels do not count.
};

// As Kubernetes defines it, and without a host. Throws format::BadValue.
Route plain_route_for(const kube::Ingress::Path& path);

}  // namespace rouse::config::ingress
