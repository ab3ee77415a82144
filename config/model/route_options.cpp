#include "config/model/route_options.h"

namespace rouse::config {

RouteOptions RouteOptions::over(const RouteOptions& of_service) const {
  RouteOptions merged = *this;
  const auto inherit = [&](auto... options) {
    ((merged.*options = this->*options ? this->*options : of_service.*options), ...);
  };
  const auto inherit_unless_off = [&](auto option, bool TurnedOff::* is_off) {
    if (!(this->*option) && !(off.*is_off)) {
      inherit(option);
      merged.off.*is_off = of_service.off.*is_off;
    }
  };
  using O = RouteOptions;
  inherit(&O::redirect_https, &O::strip_prefix, &O::compress, &O::nginx_limits, &O::fixed_status,
          &O::timeouts);
  inherit_unless_off(&O::allow, &TurnedOff::allow);
  inherit_unless_off(&O::deny, &TurnedOff::deny);
  inherit_unless_off(&O::rate, &TurnedOff::rate);
  inherit_unless_off(&O::redirect, &TurnedOff::redirect);
  inherit_unless_off(&O::cors, &TurnedOff::cors);
  inherit_unless_off(&O::auth, &TurnedOff::auth);
  inherit_unless_off(&O::max_body, &TurnedOff::max_body);
  inherit_unless_off(&O::rewrite, &TurnedOff::rewrite);
  inherit_unless_off(&O::request_headers, &TurnedOff::request_headers);
  inherit_unless_off(&O::response_headers, &TurnedOff::response_headers);
  inherit_unless_off(&O::split, &TurnedOff::split);
  inherit_unless_off(&O::mirror, &TurnedOff::mirror);
  inherit_unless_off(&O::affinity, &TurnedOff::affinity);
  if (!rate && !nginx_limits) {
    merged.rate_scope = of_service.rate_scope;
  }
  return merged;
}

bool RouteOptions::restrict_access() const {
  return allow || (deny && !deny->empty()) || (auth && *auth != Auth{}) ||
         (fixed_status && !redirect);
}

}  // namespace rouse::config
