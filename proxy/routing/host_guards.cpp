#include "proxy/routing/host_guards.h"

#include <algorithm>
#include <compare>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/text/path_readings.h"
#include "base/text/text.h"
#include "base/text/url_path.h"
#include "config/model/route_options.h"
#include "proxy/filters/rewriting/rewrite.h"
#include "proxy/filters/rewriting/strip_prefix.h"
#include "proxy/routing/choices.h"
#include "proxy/routing/conditions.h"

namespace rouse::proxy {
namespace {

// Beside a redirect, a fixed status only answers what the redirect lets pass.
bool admits_nobody(const Route& route) {
  const config::RouteOptions& options = *route.route.options;
  return route.action == Route::Action::refuse || (options.fixed_status && !options.redirect);
}

bool check_alike(const Route& a, const Route& b) {
  const config::RouteOptions& x = *a.route.options;
  const config::RouteOptions& y = *b.route.options;
  return !admits_nobody(a) && !admits_nobody(b) &&
         (&x == &y || (x.allow == y.allow && x.deny == y.deny && x.auth == y.auth));
}

// Those that may get the route's requests, or copies of them.
std::vector<std::string_view> services_behind(const Route& route) {
  const config::RouteOptions& options = *route.route.options;
  std::vector<std::string_view> services{route.service};
  if (options.split) {
    for (const auto& share : options.split->weights) {
      services.emplace_back(share.first);
    }
    for (const config::SplitRule& rule : options.split->rules) {
      services.emplace_back(rule.service);
    }
  }
  if (options.mirror) {
    services.emplace_back(options.mirror->service);
  }
  for (const config::Mirror& mirror : options.more_mirrors) {
    services.emplace_back(mirror.service);
  }
  return services;
}

bool share_a_service(const Route& a, const Route& b) {
  const std::vector<std::string_view> services = services_behind(a);
  return std::ranges::find_first_of(services, services_behind(b)) != services.end();
}

const config::Template* new_path_of(const config::Route& route) {
  const auto& rewrite = route.options->rewrite;
  return rewrite && rewrite->path ? &*rewrite->path : nullptr;
}

// How every path begins that the route's backend gets. Empty if the route changes no path.
std::optional<std::string> start_at_backend(const config::Route& route) {
  if (const config::Template* path = new_path_of(route)) {
    const bool literal =
        !path->parts.empty() && path->parts.front().variable == config::Template::Variable::none;
    const std::string text = literal ? path->parts.front().text : "/";
    return text.substr(0, text.find('?'));
  }
  if (route.options->strip_prefix == true && route.path != "/") {
    return "/";
  }
  return std::nullopt;
}

std::string path_at_backend(const config::Route& route, const Request& request) {
  const config::Template* path = new_path_of(route);
  // A request whose new path is too long reaches no backend.
  const std::string target = path != nullptr ? rewritten_target(route, *path, request).value_or("/")
                                             : stripped_target(route.path, request);
  return {target.begin(), std::ranges::find(target, '?')};
}

Met met_by(const Route& route, const HostGuards::Routed& routed, MatchBudget& budget) {
  const Head& head = routed.request.head;
  return budget.spend(cost_of_conditions(route.route, head))
             ? conditions_met(route.route, routed.method, head)
             : Met::never;
}

bool still_matches(const Route& route, std::string_view reading, MatchBudget& budget) {
  if (route.pattern) {
    return matches_reading(*route.pattern, reading, budget);
  }
  if (!budget.spend(reading.size())) {
    return false;
  }
  const std::string path = plainest_reading(reading) + '/';
  if (route.route.text_prefix) {
    return reading.starts_with(route.route.path) ||
           path.starts_with(plainest_reading_of_start(route.route.path));
  }
  const std::string own = plainest_reading(route.route.path) + '/';
  return route.route.exact ? path == own : path.starts_with(own);
}

// To a server that decodes nothing before it routes, such as Express, "/pu%62" is not "/pub".
bool matches_as_spelt(const Route& route, const Request& request, MatchBudget& budget) {
  const std::string_view path = request.path_as_sent();
  if (path == request.canonical_path()) {
    return true;
  }
  if (route.pattern) {
    return budget.matches(*route.pattern, decode_only_needed_escapes(path));
  }
  return equal_ignoring_case(path.substr(0, route.route.path.size()), route.route.path);
}

// Between equals, the router's choice stands only if it has seen that the guard matches too.
bool goes_before(const Route& route, const Route& guard, Met of_guard) {
  if (route.path_precedes(guard) || guard.path_precedes(route)) {
    return route.path_precedes(guard);
  }
  const std::strong_ordering order = compare_conditions(route.route, guard.route);
  return std::is_gt(order) || (std::is_eq(order) && of_guard == Met::always);
}

// Such a guard keeps only its models, and the request has been found to name none of them.
bool was_passed_over(const Route& guard, Met of_guard, const HostGuards::Routed& routed,
                     MatchBudget& budget) {
  return routed.by_model && !guard.route.models.empty() && of_guard == Met::always &&
         guard.covers(routed.request.canonical_path(), budget);
}

}  // namespace

bool could_lead_round(const Route& route, const Route& guard) {
  return guard.is_guard() && share_a_service(route, guard) && !check_alike(route, guard);
}

void HostGuards::add(const Route& guard, bool repeats) {
  const std::optional<std::string> start = start_at_backend(guard.route);
  // Or each request would cost more for each model. Only behind a rewrite does its service matter.
  if (!repeats || start) {
    as_sent_.add(guard.route, guard);
  }
  if (start) {
    at_backends_.add({.path = *start}, guard);
  } else {
    at_backends_.add(guard.route, guard);
  }
  first_ = first_ != nullptr ? first_ : &guard;
  all_check_alike_ = all_check_alike_ && check_alike(*first_, guard);
}

bool HostGuards::are_evaded_by(const Routed& routed, MatchBudget& budget) const {
  const bool is_own_guard = !routed.of_wider_host && routed.route.is_guard();
  if (admits_nobody(routed.route) || (all_check_alike_ && is_own_guard)) {
    return false;
  }
  return evaded_by_spelling(routed, budget) || evaded_by_rewrite(routed, budget);
}

// Wherever a guard matches a reading, the route must match it too, and go before the guard.
bool HostGuards::evaded_by_spelling(const Routed& routed, MatchBudget& budget) const {
  const Route& route = routed.route;
  const auto readings = readings_of(routed.request.canonical_path());
  if (!readings) {
    return true;
  }
  return std::ranges::any_of(*readings, [&](const std::string& reading) {
    std::optional<bool> holds;
    return as_sent_.any_of(reading, budget, [&](const Route& guard) {
      const Met of_guard = &guard == &route ? Met::never : met_by(guard, routed, budget);
      if (of_guard == Met::never || was_passed_over(guard, of_guard, routed, budget)) {
        return false;
      }
      if (!holds) {
        holds = !routed.of_wider_host && met_by(route, routed, budget) == Met::always &&
                still_matches(route, reading, budget) &&
                matches_as_spelt(route, routed.request, budget);
      }
      return !(*holds && goes_before(route, guard, of_guard)) && !check_alike(route, guard);
    });
  });
}

// A rewrite may lead into a guard of the same service, unless it was written to: "/static/$1" opens
// a part of a guarded "/" on purpose, but "/$1" is not meant to open a guarded "/admin".
bool HostGuards::evaded_by_rewrite(const Routed& routed, MatchBudget& budget) const {
  const Route& route = routed.route;
  const std::optional<std::string> start = start_at_backend(route.route);
  if (!start) {
    return false;
  }
  const std::string path = path_at_backend(route.route, routed.request);
  const auto readings = readings_of(path);
  const auto names_host = [](const std::string& reading) { return reading.starts_with("//"); };
  if (!readings || std::ranges::any_of(*readings, names_host)) {
    return true;
  }

  const auto is_evaded = [&](const Route& guard) {
    return could_lead_round(route, guard) && met_by(guard, routed, budget) != Met::never;
  };
  std::set<const Route*> opened;
  for (const char* rest : {"", "/~"}) {
    (void)at_backends_.any_of(plainest_reading(*start) + rest, budget, [&](const Route& guard) {
      opened.insert(&guard);
      return false;
    });
  }
  const auto leads_into_guard = [&](const std::string& reading) {
    return at_backends_.any_of(reading, budget, [&](const Route& guard) {
      return !opened.contains(&guard) && is_evaded(guard);
    });
  };

  // "/app(.*)" to "/$1" makes the same of "/appadmin" as of "/app/admin", which may be guarded.
  const auto is_also_made_of_guarded = [&](const std::string& reading) {
    const std::string usual =
        plainest_reading(route.pattern->literal_start()) +
        reading.substr(std::min(plainest_reading(*start).size(), reading.size()));
    return as_sent_.any_of(usual, budget, [&](const Route& guard) {
      return guard.path_precedes(route) && is_evaded(guard) &&
             budget.matches(*route.pattern, usual);
    });
  };
  return std::ranges::any_of(*readings, leads_into_guard) ||
         (route.pattern && std::ranges::any_of(*readings, is_also_made_of_guarded));
}

}  // namespace rouse::proxy
