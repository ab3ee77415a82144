#include "config/ingress/grants/path_granter.h"

#include <fmt/core.h>

#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "config/diagnostics.h"
#include "config/formats/formats.h"
#include "config/ingress/challenges.h"
#include "config/ingress/nginx/paths.h"
#include "config/ingress/nginx/servers.h"

namespace rouse::config::ingress {
namespace {

using kube::Ingress;

SharedValue<RouteOptions> without_rewritten_path(SharedValue<RouteOptions> options) {
  if (options->rewrite && options->rewrite->path) {
    RouteOptions& changed = options.edit();
    changed.rewrite->path.reset();
    if (!changed.rewrite->host) {
      changed.rewrite.reset();
    }
    changed.request_headers->set.erase("X-Forwarded-Prefix");
  }
  return options;
}

std::string describe_route(const Route& route) {
  return quote(route.host + (route.regex.empty() ? route.path : " " + route.regex)) +
         (route.models.empty() ? "" : " for the model " + quote(route.models.front()));
}

}  // namespace

// Each step gets only the routes that the steps before it have left.
void PathGranter::grant(std::span<const Ingress* const> ingresses) {
  for (const Ingress* ingress : ingresses) {
    add_rules(*ingress);
  }
  for (const Grant& stand_in : stand_ins_) {
    if (!ledger_.add(stand_in)) {
      uphold_guard(stand_in);
    }
  }
  for (const Ingress* ingress : ingresses) {
    add_default_backend(*ingress);
  }
  for (const Ingress* ingress : ingresses) {
    if (ingress->default_backend && places_.may_take_other_hosts(*ingress)) {
      ledger_.add(default_grant(places_.of(*ingress, "")));
    }
  }
  for (const Ingress* ingress : ingresses) {
    fill_bare_hosts(*ingress);
  }
}

void PathGranter::add_rules(const Ingress& ingress) {
  std::map<std::string_view, Place> by_host;
  std::vector<std::pair<const Place*, const Ingress::Path*>> paths;
  for (const Ingress::Rule& rule : ingress.rules) {
    if ((has_only_challenges(rule) && hosts_.could_claim(ingress.namespace_name, rule.host)) ||
        places_.may_route(ingress, rule.host)) {
      auto place = by_host.find(rule.host);
      if (place == by_host.end()) {
        place = by_host.emplace(rule.host, places_.of(ingress, rule.host)).first;
      }
      for (const Ingress::Path& path : rule.paths) {
        paths.emplace_back(&place->second, &path);
      }
    }
  }
  if (paths.size() > most_paths_of_an_ingress) {
    problems_.add(
        ingress, "TooMany",
        fmt::format("some paths get 404: the limit is {} of an Ingress", most_paths_of_an_ingress));
  }
  // The prefixes /a and /a/ match the same requests, and Kubernetes gives them to the longer.
  for (const bool with_final_slash : {true, false}) {
    for (size_t index = 0; const auto& [place, path] : paths) {
      const bool is_within_limit = index++ < most_paths_of_an_ingress;
      if (path->path.ends_with('/') == with_final_slash) {
        add_path(*place, *path, is_within_limit);
      }
    }
  }
}

void PathGranter::add_default_backend(const Ingress& ingress) {
  if (!ingress.default_backend) {
    return;
  }
  for (const std::string& host : nginx::hosts_of(ingress)) {
    if (!places_.may_route(ingress, host)) {
      continue;
    }
    const Place place = places_.of(ingress, host);
    if (place.state == Place::State::tunnel) {
      add_tunnel(place, *ingress.default_backend, false);
    } else if (const Grant grant = default_grant(place);
               !ledger_.add(grant) && ingress.rules.empty()) {
      report_loss(grant);
      uphold_guard(grant);
    }
  }
}

// A host without any route would fall to a wildcard, which may be another tenant's. For
// ingress-nginx, a rule without paths is a way to redirect a host.
void PathGranter::fill_bare_hosts(const Ingress& ingress) {
  for (const Ingress::Rule& rule : ingress.rules) {
    if (ledger_.has_host(rule.host) || !hosts_.routes(ingress.namespace_name, rule.host)) {
      continue;
    }
    Grant grant{.route = {.host = rule.host}, .ingress = &ingress};
    if (const Place place = places_.of(ingress, rule.host);
        place.state == Place::State::open && place.profile->applies) {
      grant.route.options = without_rewritten_path(place.options);
      grant.route.options.edit().fixed_status = place.options->fixed_status.value_or(404);
      grant.backend = &no_service;
    }
    ledger_.add(std::move(grant));
  }
}

void PathGranter::add_path(const Place& place, const Ingress::Path& path, bool is_within_limit) {
  if (leads_to_cert_manager(path) && is_within_limit) {
    add_solver(place, path);
  } else if (place.state != Place::State::tunnel) {
    add_request_path(place, path, is_within_limit && place.state == Place::State::open);
  } else if (path.or_root() == "/") {
    add_tunnel(place, path.backend, true);
  } else {
    problems_.add(*place.ingress, "BadPath",
                  fmt::format("{} has no effect: passthrough goes by the path \"/\" alone",
                              quote(place.host + path.path)));
  }
}

// It is open whatever guards the rest, and no pattern may take its requests.
void PathGranter::add_solver(const Place& place, const Ingress::Path& path) {
  Grant grant{.route = plain_route_for(path), .ingress = place.ingress, .backend = &path.backend};
  grant.route.host = place.host;
  grant.route.exact = path.exact || place.server->has_patterns || place.server->has_locations;
  if (!ledger_.add(grant)) {
    report_loss(grant);
  }
}

void PathGranter::add_request_path(const Place& place, const Ingress::Path& path, bool is_served) {
  Grant grant{.ingress = place.ingress};
  try {
    grant.route = place.route_for(path, is_served);
  } catch (const format::BadValue& bad) {
    grant.route = nginx::route_covering(path.path);
    grant.route.host = place.host;
    problems_.add(*place.ingress, "BadPath",
                  fmt::format("a path is not served, and so {} gets 404 unless it has a route of "
                              "its own: {}",
                              quote(place.host + grant.route.path), bad.what()));
    stand_ins_.push_back(std::move(grant));
    return;
  }
  if (is_served) {
    grant.backend = &path.backend;
    grant.canary = canaries_.find(*place.ingress, place.host, &path);
    grant.route.options = place.profile->rewrite_target == path.or_root()
                              ? without_rewritten_path(place.options)
                              : place.options;
  }
  if (!ledger_.add(grant)) {
    if (is_served) {
      report_loss(grant);
    }
    uphold_guard(grant);
  }
}

void PathGranter::add_tunnel(const Place& place, const Ingress::Backend& backend,
                             bool reports_loss) {
  static const SharedValue to_https(RouteOptions{.redirect_https = true, .fixed_status = 421});
  const Grant tunnel{.route = {.host = place.host, .passthrough = true, .options = place.options},
                     .ingress = place.ingress,
                     .backend = &backend};
  if (!ledger_.add(tunnel)) {
    if (reports_loss) {
      report_loss(tunnel);
      uphold_guard(tunnel);
    }
    return;
  }
  ledger_.add({.route = {.host = place.host, .options = to_https},
               .ingress = place.ingress,
               .backend = &backend});
  for (const Ingress* other : place.server->ingresses) {
    if (!places_.asks_for_tunnel(*other)) {
      problems_.add(*other, "RouteTaken",
                    fmt::format("the TLS connections to {} are passed through, for the Ingress {}",
                                quote(place.host), quote(place.ingress->name)));
    }
  }
}

Grant PathGranter::default_grant(const Place& place) {
  Grant grant{.route = {.host = place.host}, .ingress = place.ingress};
  if (place.state == Place::State::open) {
    grant.route.options = without_rewritten_path(place.options);
    grant.backend = &*place.ingress->default_backend;
    grant.canary = canaries_.find(*place.ingress, place.host, nullptr);
  }
  return grant;
}

void PathGranter::report_loss(const Grant& loser) {
  std::string winner = "rouse's configuration file";
  if (const Grant* grant = ledger_.rival_of(loser)) {
    if (grant->ingress->namespace_name != loser.ingress->namespace_name) {
      winner = "an Ingress of another namespace";
    } else if (grant->backend != nullptr && loser.backend != nullptr &&
               *grant->backend == *loser.backend && grant->route == loser.route) {
      return;
    } else {
      winner = "the Ingress " + quote(grant->ingress->name);
    }
  }
  problems_.add(
      *loser.ingress, "RouteTaken",
      fmt::format("{} goes by an earlier route, of {}", describe_route(loser.route), winner));
}

// What a namespace guards in one Ingress is not open by another. It cannot close other tenants'.
void PathGranter::uphold_guard(const Grant& loser) {
  if (loser.route.models.empty()) {
    close_open_rival(loser);
  }
  // Each name may be another Ingress's.
  for (Grant single = loser; const std::string& model : loser.route.models) {
    single.route.models = {model};
    close_open_rival(single);
  }
}

void PathGranter::close_open_rival(const Grant& loser) {
  Grant* winner = ledger_.rival_of(loser);
  if (winner == nullptr || winner->backend == nullptr ||
      winner->ingress->namespace_name != loser.ingress->namespace_name ||
      !places_.is_guarded(*loser.ingress) || places_.is_guarded(*winner->ingress)) {
    return;
  }
  problems_.add(*winner->ingress, "NotServed",
                fmt::format("{} is not served: the Ingress {} has the same route, and restricts "
                            "access to it",
                            describe_route(loser.route), quote(loser.ingress->name)));
  winner->close();
}

}  // namespace rouse::config::ingress
