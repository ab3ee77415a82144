#include "config/ingress/grants/places.h"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "config/diagnostics.h"
#include "config/formats/formats.h"
#include "config/ingress/challenges.h"
#include "config/ingress/nginx/paths.h"
#include "config/rules/rules.h"

namespace rouse::config::ingress {
namespace {

std::string describe_host(const std::string& host) {
  return host.empty() ? "what has no host" : quote(host);
}

// These options of rouse's own take a prefix off, which a neighbour's patterns must not spoil.
bool needs_its_prefixes(const Place& place) {
  const kube::Annotations& own = place.ingress->annotations;
  return !place.profile->uses_patterns && place.profile->rewrite_target.empty() &&
         (own.contains("strip_prefix") || own.contains("rewrite") || own.contains("rewrite.path"));
}

}  // namespace

Route plain_route_for(const kube::Ingress::Path& path) {
  Route route{.path = format::RoutePath::parse(path.or_root()), .exact = path.exact};
  trim_prefix(route.path, path.exact);
  return route;
}

Route Place::route_for(const kube::Ingress::Path& path, bool is_served) const {
  const std::string_view written = path.or_root();
  Route route;
  if (!own_match->regex.empty() && !is_challenge(written)) {
    route.regex = own_match->regex;
  } else if (server->has_patterns && !needs_its_prefixes(*this)) {
    route.regex = server->regex_of_path(written);
  } else if (!is_served && nginx::looks_like_pattern(written)) {
    route = nginx::route_covering(written);
  } else if (path.implementation_specific && profile->applies) {
    route = nginx::text_prefix_route(written);
  } else {
    route = plain_route_for(path);
  }
  route.host = host;
  if (!is_challenge(written)) {
    route.methods = own_match->methods;
    route.query = own_match->query;
    route.models = own_match->models;
  }
  return route;
}

bool Places::may_route(const kube::Ingress& ingress, const std::string& host) {
  if (hosts_.routes(ingress.namespace_name, host)) {
    return true;
  }
  problems_.add(ingress, "HostTaken",
                fmt::format("{} is not served: {}, and cluster.shared_hosts does not have {}",
                            describe_host(host), hosts_.why_taken(host), quote(host)));
  return false;
}

Place Places::of(const kube::Ingress& ingress, const std::string& host) {
  const nginx::Profile& profile = profiles_.of(ingress);
  const nginx::Server& server = server_of(host);
  Place place{.ingress = &ingress,
              .profile = &profile,
              .own_match = &match_of_(ingress),
              .host = host,
              .server = &server};
  if (!profile.faults.empty()) {
    return place;  // They have Events of their own.
  }
  const bool is_tunnel = asks_for_tunnel(ingress);
  std::string why = server.why_closed(ingress, profile);
  if (why.empty() && is_tunnel) {
    why = why_no_tunnel(place);
  }
  if (why.empty()) {
    place.state = is_tunnel ? Place::State::tunnel : Place::State::open;
    place.options = is_tunnel ? profile.options : server.options_for(profile);
  } else if (!leads_only_to_solvers(ingress)) {
    problems_.add(ingress, "NotServed",
                  fmt::format("{} is not served: {}", describe_host(host), why));
  }
  return place;
}

// Under ingress-nginx it never did. And what guards its own hosts would not guard the others.
bool Places::may_take_other_hosts(const kube::Ingress& ingress) {
  const nginx::Profile& profile = profiles_.of(ingress);
  return !profile.applies && profile.faults.empty() && !asks_for_tunnel(ingress) &&
         hosts_.is_open_to(ingress.namespace_name, "") &&
         std::ranges::none_of(ingress.rules, [&](const kube::Ingress::Rule& rule) {
           return is_guarded_by_another(server_of(rule.host), ingress);
         });
}

bool Places::asks_for_tunnel(const kube::Ingress& ingress) const {
  return profiles_.of(ingress).passthrough || match_of_(ingress).passthrough;
}

bool Places::is_guarded(const kube::Ingress& ingress) const {
  const nginx::Profile& profile = profiles_.of(ingress);
  return !profile.faults.empty() || profile.options->restrict_access() ||
         std::ranges::any_of(ingress.annotations, [](const auto& annotation) {
           return nginx::is_own_guard(annotation.first, annotation.second);
         });
}

const nginx::Server& Places::server_of(const std::string& host) const {
  static const nginx::Server none;
  const auto found = servers_.find(host);
  return found == servers_.end() ? none : found->second;
}

// A tunnel takes every TLS connection of its host, past whatever guards the other paths.
std::string Places::why_no_tunnel(const Place& place) {
  if (!serves_tls_) {
    return "passthrough needs a TLS listener";
  }
  if (place.host.empty()) {
    return "passthrough needs a host";
  }
  const auto routers = hosts_.routers().find(place.host);
  if (routers != hosts_.routers().end() && routers->second.size() > 1) {
    return "passthrough would take the requests of others who share the host";
  }
  return is_guarded_by_another(*place.server, *place.ingress)
             ? "passthrough would get round what guards another Ingress of the host"
             : "";
}

bool Places::is_guarded_by_another(const nginx::Server& server, const kube::Ingress& ingress) {
  const auto counts = [this](const kube::Ingress* each) {
    return !asks_for_tunnel(*each) && is_guarded(*each);
  };
  const auto [guarded, is_new] = guarded_ingresses_.try_emplace(&server);
  if (is_new) {
    guarded->second = std::ranges::count_if(server.ingresses, counts);
  }
  return server.restricts_access() || guarded->second > (counts(&ingress) ? 1 : 0);
}

}  // namespace rouse::config::ingress
