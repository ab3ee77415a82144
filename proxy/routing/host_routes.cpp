#include "proxy/routing/host_routes.h"

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "base/text/pattern.h"
#include "base/text/url_path.h"
#include "config/model/route_options.h"
#include "proxy/filters/headers/cors.h"

namespace rouse::proxy {
namespace {

// They keep the client's spelling, so that "%2F" never turns into a slash on its way.
void keep_captures(const Route& route, Request& request, MatchBudget& budget) {
  if (!route.pattern || route.pattern->groups() == 0 ||
      (route.filters.empty() && route.route.models.empty())) {
    return;
  }
  const Pattern& pattern = *route.pattern;
  const std::string_view path = request.path_as_sent();
  const std::string text = decode_and_merge(path);
  Pattern::Captures captures;
  if (!budget.spend(pattern.cost_of_start(text)) || !pattern.matches_start(text, captures)) {
    return;
  }
  for (std::string_view& capture : captures) {
    if (!capture.empty()) {
      const auto start = static_cast<size_t>(capture.data() - text.data());
      capture = spelling_of(path, start, start + capture.size());
    }
  }
  request.set_captures(std::span(captures).subspan(1));
}

}  // namespace

void HostRoutes::add(const Route& route) {
  const config::Route& match = route.route;
  if (match.passthrough) {
    passthrough_ = passthrough_ != nullptr ? passthrough_ : &route;
    return;
  }
  bool repeats = false;
  if (match.models.empty()) {
    choices_for(route).add(route);
  } else {
    if (!models_) {
      models_ = std::make_unique<HostModels>();
    }
    repeats = !models_->add(route);
  }
  if (route.is_guard()) {
    if (!guards_) {
      guards_ = std::make_unique<HostGuards>();
    }
    guards_->add(route, repeats);
  }
  if (needs_client_certificate(match)) {
    certificate_routes_.push_back(&route);
  }
  has_cors_by_method_ = has_cors_by_method_ || (match.options->cors && !match.methods.empty());
}

Choices& HostRoutes::choices_for(const Route& route) {
  const config::Route& match = route.route;
  if (route.pattern) {
    const auto comes_earlier = [&route](const SamePattern& p) {
      return p.first->path_precedes(route);
    };
    auto place = std::ranges::partition_point(patterns_, comes_earlier);
    for (; place != patterns_.end() && !route.path_precedes(*place->first); ++place) {
      if (place->first->route.regex == match.regex) {
        return place->choices;
      }
    }
    return patterns_.insert(place, {.first = &route})->choices;
  }
  if (match.text_prefix) {
    return paths_.text_prefix(match.path);
  }
  return match.exact ? paths_.exact(match.path) : paths_.prefix(match.path);
}

HostRoutes::Found HostRoutes::find(Request& request, MatchBudget& budget) const {
  std::string_view method = request.head.method;
  const Route* route = choose(request, method, budget);
  if (models_) {
    if (ModelOffer offer = models_->offer(request, route, budget);
        !offer.sets.empty() && !budget.exhausted()) {
      const Route& first = offer.sets.front()->first();
      keep_captures(first, request, budget);
      offer.host = this;
      return {.route = &first, .models = std::move(offer)};
    }
  }
  // A preflight goes to the route that it asks about, if rouse answers it there.
  if (has_cors_by_method_ && (route == nullptr || route->route.methods.empty())) {
    const std::optional<std::string_view> asked = preflight_method(request.head);
    const Route* of_asked = asked ? choose(request, *asked, budget) : nullptr;
    if (of_asked != nullptr && of_asked->route.options->cors) {
      route = of_asked;
      method = *asked;
    }
  }
  if (route != nullptr) {
    return check({.request = request, .method = method, .route = *route}, request, budget);
  }
  if (budget.exhausted()) {
    return {.objection = Objection::too_costly};
  }
  return beneath_ != nullptr ? beneath_->find(request, budget) : Found{};
}

HostRoutes::Found HostRoutes::confirm(const Route& route, Request& request,
                                      MatchBudget& budget) const {
  return check(
      {.request = request, .method = request.head.method, .route = route, .by_model = true},
      request, budget);
}

bool HostRoutes::is_evaded_through(const Route& wider, const Request& request,
                                   MatchBudget& budget) const {
  return guards_ && guards_->are_evaded_by({.request = request,
                                            .method = request.head.method,
                                            .route = wider,
                                            .of_wider_host = true},
                                           budget);
}

HostRoutes::Found HostRoutes::check(const HostGuards::Routed& routed, Request& request,
                                    MatchBudget& budget) const {
  keep_captures(routed.route, request, budget);
  const bool evades = guards_ && guards_->are_evaded_by(routed, budget);
  if (budget.exhausted() || evades) {
    return {.objection = budget.exhausted() ? Objection::too_costly : Objection::evades_guard};
  }
  return {.route = &routed.route};
}

const Route* HostRoutes::choose(const Request& request, std::string_view method,
                                MatchBudget& budget) const {
  const auto pick = [&](const Choices& choices) {
    return choices.find(method, request.head, budget);
  };
  const Route* by_path = paths_.find(request.canonical_path(), pick);
  if (patterns_.empty()) {
    return by_path;
  }
  const std::string text = decode_and_merge(request.path_as_sent());
  for (const auto& [first, choices] : patterns_) {
    if (by_path != nullptr && !first->path_precedes(*by_path)) {
      break;
    }
    if (const Route* route = budget.matches(*first->pattern, text) ? pick(choices) : nullptr) {
      return route;
    }
  }
  return by_path;
}

void HostRoutes::list_certificate_routes(std::vector<const Route*>& routes) const {
  routes.insert(routes.end(), certificate_routes_.begin(), certificate_routes_.end());
  if (beneath_ != nullptr) {
    beneath_->list_certificate_routes(routes);
  }
}

bool needs_client_certificate(const config::Route& route) {
  return !route.passthrough && route.options->auth && route.options->auth->client_certificate;
}

}  // namespace rouse::proxy
