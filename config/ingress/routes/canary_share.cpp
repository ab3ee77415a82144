#include "config/ingress/routes/canary_share.h"

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <variant>

#include "config/diagnostics.h"
#include "config/ingress/nginx/profile/profile.h"

namespace rouse::config::ingress {

bool add_canary_share(const Alternatives& route, const Grant::Canary& canary,
                      const nginx::Canary& share, RouteOptions& options) {
  const Round& round = route.round;
  const auto refuse = [&](std::string_view reason, std::string_view why) {
    round.problems.add(*canary.ingress, reason,
                       fmt::format("the canary gets no requests: {}", why));
    return false;
  };
  if (route.layers.of_ingress.split || route.layers.of_ingress.off.split) {
    return refuse("NotServed",
                  fmt::format("the Ingress {} has rouse/split", quote(route.owner.name)));
  }
  if (const std::string& key = round.readings.for_routes(*canary.ingress, round.problems).closed_by;
      !key.empty()) {
    return refuse("NotServed", fmt::format("{} is faulty", quote("rouse/" + key)));
  }
  const Targeter::Found named = round.targeter.add_backend(*canary.ingress, *canary.backend);
  const Targeter::Found found = route.admit(named);
  if (const auto* fault = std::get_if<std::string>(&found)) {
    const bool exists = std::holds_alternative<Target*>(named);
    refuse(exists ? "NotServed" : "BadBackend",
           fmt::format("the Service {} {}", quote(canary.backend->service), *fault));
    return !exists;
  }
  Target& target = *std::get<Target*>(found);
  if (&target != &route.main) {
    target.add_source({.object = RouteOwner::of(*canary.ingress),
                       .translated = route.source->translated,
                       .ignores_translation = nginx::asks_for_passthrough(*canary.ingress)});
    options.split = share.split(route.main.name, target.name);
  }
  return true;
}

}  // namespace rouse::config::ingress
