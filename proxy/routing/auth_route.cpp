#include "proxy/routing/auth_route.h"

#include "proxy/filters/match_budget.h"
#include "proxy/filters/tenant.h"

namespace rouse::proxy {

std::string_view fault_as_auth_route(const Route& route, const ClientInfo::Guarded& guarded) {
  if (route.action != Route::Action::forward) {
    return {};
  }
  // On a shared host, anyone can route the URL's path.
  if (const std::string_view tenant = tenant_of(route.service);
      !tenant.empty() && tenant != tenant_of(guarded.service)) {
    return "the auth URL leads to another namespace, so name its Service in place of $host";
  }
  // Without the auth service's route, the call falls to the app, which may say 200 to anything.
  if (MatchBudget budget; route.covers(guarded.path, budget) || budget.exhausted()) {
    return "the auth URL needs a route of its own, which does not cover the guarded path too";
  }
  return {};
}

}  // namespace rouse::proxy
