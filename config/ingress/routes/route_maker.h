#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "base/memory/shared_value.h"
#include "config/cluster/round.h"
#include "config/cluster/routes/layers.h"
#include "config/cluster/routes/option_cache.h"
#include "config/cluster/standing.h"
#include "config/ingress/grants/grant.h"
#include "config/ingress/nginx/profile/profiles.h"
#include "config/model/route_options.h"
#include "config/route_set.h"

namespace rouse::config::ingress {

// Gives the routes that Ingresses have won their options and their targets, or closes them. It
// lives for one round.
class RouteMaker {
 public:
  RouteMaker(const Round& round, const nginx::Profiles& profiles, OptionCache& options)
      : round_(round), profiles_(profiles), options_(options) {}

  // Grants come the oldest first, and must outlive it.
  void add(const Grant& grant);

  // Once the targets have their settings. `standings` gets each Ingress that has a route to an app.
  void finish(std::vector<RouteEntry>& routes, Standings& standings) const;

 private:
  // What routes that differ only in their match have in common.
  struct Plan {
    SharedValue<RouteOptions> options;
    Standing standing = Standing::served;
    bool refuses_canary = false;
    bool needs_pattern = false;  // A `rouse/` annotation has $1 or the like.
  };

  struct Planned {
    const Grant* grant;
    const Target* target;  // Null if its backend cannot be used.
    Plan plan;
  };

  using PlanKey = std::tuple<const kube::Ingress*, const Target*, const RouteOptions*,
                             const kube::Ingress::Backend*, Target::Traffic>;

  [[nodiscard]] Target::Source source_of(const kube::Ingress& ingress) const;
  Target* find_target(const Grant& grant);
  Plan make_plan(const Grant& grant, const Target* target, Target::Traffic traffic);
  Standing check_guards(const Grant& grant, const Target* target, const OptionLayers& layers);
  void bind_to_targets(const Grant& grant, const Target* target, const OptionLayers& layers,
                       Plan& plan);

  const Round& round_;
  const nginx::Profiles& profiles_;
  OptionCache& options_;
  std::map<PlanKey, Plan> plans_;
  std::vector<Planned> planned_;
};

}  // namespace rouse::config::ingress
