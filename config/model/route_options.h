#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/net/address.h"
#include "base/time/time.h"
#include "config/model/access.h"
#include "config/model/rewriting.h"
#include "config/model/splitting.h"

namespace rouse::config {

// Each ends with the response's last byte, and takes the place of the service's `first_byte`.
struct RouteTimeouts {
  std::optional<Duration> request;  // From the request's arrival, so a hold counts.
  std::optional<Duration> attempt;  // From when a backend has been chosen for it.

  bool operator==(const RouteTimeouts&) const = default;
};

// Each is a filter. One that a route leaves unset is its service's, and else off.
struct RouteOptions {
  std::optional<std::vector<Cidr>> allow;
  std::optional<std::vector<Cidr>> deny;
  std::optional<Rate> rate;
  std::optional<bool> redirect_https;
  std::optional<Redirect> redirect;
  std::optional<Cors> cors;
  std::optional<Auth> auth;
  std::optional<uint64_t> max_body;  // 0 is no limit.
  std::optional<bool> strip_prefix;
  std::optional<Rewrite> rewrite;
  std::optional<HeaderChanges> request_headers;
  std::optional<HeaderChanges> response_headers;
  std::optional<bool> compress;
  std::optional<Split> split;
  std::optional<Mirror> mirror;
  std::optional<Affinity> affinity;

  // Those that are unset by `false`, and so are not inherited.
  struct TurnedOff {
    bool allow = false;
    bool deny = false;
    bool rate = false;
    bool redirect = false;
    bool cors = false;
    bool auth = false;
    bool max_body = false;
    bool rewrite = false;
    bool request_headers = false;
    bool response_headers = false;
    bool split = false;
    bool mirror = false;
    bool affinity = false;

    bool operator==(const TurnedOff&) const = default;
  };
  TurnedOff off;

  // The rest are not settings.

  std::optional<NginxLimits> nginx_limits;
  std::optional<uint16_t> fixed_status;  // The answer to every request, as by nginx's `return`.
  std::optional<RouteTimeouts> timeouts;
  std::vector<Mirror> more_mirrors;  // Beside `mirror`. They are not inherited.
  // Routes that have the same one count their clients' requests together. It names the route, the
  // service or the Ingress that set the limit.
  std::string rate_scope;

  [[nodiscard]] RouteOptions over(const RouteOptions& of_service) const;
  // Whether they turn some clients away, so that no other spelling of a path may get round them.
  [[nodiscard]] bool restrict_access() const;
  bool operator==(const RouteOptions&) const = default;
};

}  // namespace rouse::config
