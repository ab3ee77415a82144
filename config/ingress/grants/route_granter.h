#pragma once

#include <set>
#include <span>
#include <vector>

#include "config/cluster/problems.h"
#include "config/cluster/routes/patterns.h"
#include "config/ingress/grants/grant.h"
#include "config/ingress/grants/places.h"
#include "config/ingress/hosts/hosts.h"
#include "config/ingress/nginx/profile/profiles.h"
#include "config/model/fwd.h"
#include "config/model/route.h"
#include "kube/ingress_objects.h"

namespace rouse::config::ingress {

struct Grants {
  std::vector<Grant> all;
  // The Ingresses that have a route with a backend, or are the canary of one. A route to
  // cert-manager's solver does not count for an Ingress that is closed.
  std::set<const kube::Ingress*> served;
};

// Shares the routes out among Ingresses. What it leaves out gets 404, and never falls to another
// backend.
class RouteGranter {
 public:
  explicit RouteGranter(const Config& config);

  // Begins a round. `ingresses` come the oldest first. Gives what they ask of Hosts, in that order.
  std::vector<Hosts::Claim> claims_of(std::span<const kube::Ingress* const> ingresses);

  // For the same Ingresses: each route once, and none of the file's. A default backend is a route
  // for "/" that yields to every other. It also reports the faults and differences of the profiles.
  Grants grant(std::span<const kube::Ingress* const> ingresses, const Hosts& hosts,
               Problems& problems, const MatchOf& match_of);

  // Of this round.
  [[nodiscard]] const nginx::Profiles& profiles() const { return profiles_; }

 private:
  bool serves_tls_;
  std::set<Route, ByMatch> file_routes_;
  nginx::Profiles profiles_;
  Patterns patterns_;
};

}  // namespace rouse::config::ingress
