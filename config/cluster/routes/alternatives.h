#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "config/cluster/round.h"
#include "config/cluster/routes/layers.h"
#include "config/model/route_options.h"

namespace rouse::config {

// Finds the other Services that get requests of a route, as by a split or a mirror.
struct Alternatives {
  const Round& round;
  const kube::Reference& owner;          // Of the route.
  std::optional<Target::Source> source;  // If its annotations apply to them.
  const Target& main;
  const OptionLayers& layers;

  // Turns the names of Services into those of services. A share that cannot be delivered gets a
  // name that no service has, and so 503.
  void resolve(RouteOptions& options) const;
  // Lets a target have requests of the route, unless they would get round its guards.
  [[nodiscard]] Targeter::Found admit(Targeter::Found found) const;

 private:
  [[nodiscard]] Target* find(std::string_view option, const std::string& name,
                             std::string_view consequence) const;
};

}  // namespace rouse::config
