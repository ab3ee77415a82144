#pragma once

#include <string>
#include <string_view>

#include "config/cluster/problems.h"
#include "config/cluster/services/readings.h"
#include "config/cluster/services/targets.h"
#include "config/ingress/grants/grant.h"
#include "config/ingress/nginx/profile/canary.h"
#include "config/ingress/routes/layers.h"
#include "config/model/route_options.h"

namespace rouse::config::ingress {

// Finds the other Services that get requests of a route: those of a split, a mirror or a canary.
struct Alternatives {
  Readings& readings;
  Targeter& targeter;
  Problems& problems;
  Target::Source source;  // Of the route.
  const Target& main;
  const OptionLayers& layers;

  // Turns the names of Services into those of services. A share that cannot be delivered gets a
  // name that no service has, and so 503.
  void resolve(RouteOptions& options) const;
  // False if the canary must not be served. One that only lacks its Service gets no requests.
  bool add_canary(const Grant::Canary& canary, const nginx::Canary& share,
                  RouteOptions& options) const;

 private:
  [[nodiscard]] Targeter::Found check(Targeter::Found found) const;
  [[nodiscard]] Target* find(std::string_view option, const std::string& name,
                             std::string_view consequence) const;
};

}  // namespace rouse::config::ingress
