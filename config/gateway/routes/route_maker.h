#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/cluster/round.h"
#include "config/cluster/routes/option_cache.h"
#include "config/cluster/routes/patterns.h"
#include "config/gateway/routes/attacher.h"
#include "config/gateway/routes/backends.h"
#include "config/gateway/routes/binding.h"
#include "config/gateway/routes/destination.h"
#include "config/route_set.h"

namespace rouse::config::gateway {

// What is kept from round to round, so that what has not changed is not built again.
struct RouteCaches {
  OptionCache options;
  BindingCache bindings;
  Patterns patterns;

  void begin_round() {
    options.begin_round();
    bindings.begin_round();
    patterns.begin_round();
  }
};

// An entry that is to be closed if its target's own settings turn out to need that.
struct Forwarding {
  size_t entry;
  const Target* target;
};

// Turns routes into entries, and gives their status. It lives for one round.
class RouteMaker {
 public:
  struct Context {
    std::string_view controller;
    const Round& round;
    const ReferenceGrants& grants;
    TlsPolicies& policies;
    RouteCaches& caches;
    std::vector<RouteEntry>& entries;
    std::vector<Forwarding>& forwardings;
  };

  RouteMaker(const Context& context, const Objects& objects, GatewayPlans& gateways)
      : context_(context), attacher_(context.round, objects, gateways) {}

  // The oldest must come first, so that of two entries which the proxy finds equal the earlier
  // wins. Gives rouse's own part of its status, or nothing if that is to stay as it is: because
  // it is right, or while a certificate has not been read.
  std::optional<Status> add(const RouteObject& route);

 private:
  // Of one route.
  struct Tally {
    std::optional<Problem> fault;  // The first in its rules.
    size_t sound_rules = 0;
    std::vector<RouteEntry> stand_ins;
  };

  void add_rule(const RouteObject& route, const Rule& rule, const RuleBackends& found,
                const Attachment& attachment, Tally& tally);
  void add_match(const Route& match, const Attachment::Place& place,
                 const Destination& destination);
  std::string fault_in(const Match& match);

  Context context_;
  Attacher attacher_;
};

}  // namespace rouse::config::gateway
