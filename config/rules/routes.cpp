// The rules for the requests that a service gets.

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>

#include "config/model/listener.h"
#include "config/model/route_options.h"
#include "config/model/service.h"
#include "config/rules/parts.h"
#include "config/schema/schema.h"

namespace rouse::config {
namespace {

RouteOptions guards_in_force(const Route& route, const Service& service) {
  const RouteOptions all = route.options->over(*service.route_options);
  return {.allow = all.allow, .deny = all.deny, .auth = all.auth};
}

}  // namespace

void trim_prefix(std::string& path, bool exact) {
  while (!exact && path.size() > 1 && path.ends_with('/')) {
    path.pop_back();
  }
}

void Rules::check_routes(const Subject& subject) {
  const Node* list = subject.node.find("routes");
  std::vector<Route>& routes = subject.service.routes;
  if (reached_otherwise_.contains(subject.service.name)) {
    if (list == nullptr) {
      routes.clear();
    }
  } else if (list != nullptr && is_sound(*list) && routes.empty()) {
    report_.warn(list->position, "routes", "is empty, so no request can reach this service");
  }
  // A service with a misspelt or misplaced "routes" did not mean to take every request.
  if (list == nullptr && !is_sound(subject.node)) {
    return;
  }
  for (size_t i = 0; i < routes.size(); ++i) {
    const Node& node = list != nullptr ? *list->items[i] : subject.node;
    if (!is_sound(node)) {
      continue;
    }
    check_options(routes[i].options, {.node = node, .prefix = "routes."});
    if (routes[i].passthrough) {
      check_passthrough(routes[i], node.position);
      check_passthrough_options(subject, node);
    } else if (is_sound(subject.node)) {
      check_match(subject.service, routes[i], node);
    }
    add_route(subject.service, routes[i], node.position);
  }
}

void Rules::check_passthrough(const Route& route, Position position) {
  if (route.host.empty() || route.host.starts_with('[') || Ip::parse(route.host)) {
    report_.error(position, "routes", "a passthrough route needs a host name, to match by SNI");
  } else if (route.path != "/" || route.exact || !route.regex.empty() || !route.methods.empty() ||
             !route.headers.empty() || !route.query.empty() || !route.models.empty()) {
    report_.error(position, "routes",
                  "a passthrough route takes no path, exact, regex, methods, headers, query or "
                  "model, since requests stay encrypted");
  } else if (source_ == Source::file && !has_tls_listener()) {
    report_.warn(position, "routes", "a passthrough route has no effect without a TLS listener");
  }
}

void Rules::add_route(const Service& service, Route& route, Position position) {
  trim_prefix(route.path, route.exact);
  std::ranges::sort(route.methods);
  route.methods.erase(std::ranges::unique(route.methods).begin(), route.methods.end());
  if (route.models.empty()) {
    take_match(service, route, position);
    return;
  }
  Route single = route;
  for (const std::string& model : route.models) {
    if (std::ranges::count(route.models, model) > 1) {
      report_.error(position, "routes.model", fmt::format("{} is there twice", quote(model)));
      return;
    }
    single.models = {model};
    take_match(service, single, position);
  }
}

void Rules::take_match(const Service& service, const Route& route, Position position) {
  RouteOwner later{.service = &service, .position = position};
  const auto [known, added] = routes_.emplace(route, later);
  if (added) {
    if (routes_.size() == max_routes + 1) {
      report_.error(position, "routes", fmt::format("there are over {} in all", max_routes));
    }
    return;
  }
  RouteOwner& earlier = known->second;
  if (later.position < earlier.position) {
    std::swap(earlier, later);
  }
  const std::string name = quote(route.host + (route.regex.empty() ? route.path : route.regex));
  if (!route.models.empty()) {
    report_.error(later.position, "routes.model",
                  fmt::format("{} under {} already leads to {}, on {}", quote(route.models.front()),
                              name, quote(earlier.service->name),
                              files_.line_of(earlier.position, later.position)));
  } else if (earlier.service == later.service) {
    const std::string message =
        fmt::format("{} is already on {}", name, files_.line_of(earlier.position, later.position));
    if (guards_in_force(known->first, service) == guards_in_force(route, service)) {
      report_.warn(later.position, "routes", message);
    } else {
      report_.error(later.position, "routes",
                    message + " with another allow, deny or auth; make them one route");
    }
  } else {
    report_.error(later.position, "routes",
                  fmt::format("{} has the same route, {}, as {} on {}; give each its own "
                              "host, path, headers or model",
                              quote(later.service->name), name, quote(earlier.service->name),
                              files_.line_of(earlier.position, later.position)));
  }
}

void Rules::check_quiet(const Subject& subject) {
  for (size_t i = 0; i < subject.service.quiet.size(); ++i) {
    Quiet& rule = subject.service.quiet[i];
    const Node& node = *subject.node.find("quiet")->items[i];
    const bool for_websockets = rule.websocket != Quiet::WebSocket::no;
    if (rule.path) {
      trim_prefix(*rule.path, rule.exact);
    }
    if (!is_sound(node)) {
      continue;
    }
    if (!rule.path && !rule.user_agent && !for_websockets && node.find("method") == nullptr) {
      report_.error(node.position, "quiet",
                    "a rule needs a path, user_agent, method or websocket to match by");
    } else if (rule.exact && !rule.path) {
      report_.error(node.position, "quiet", "exact needs a path");
    } else if (for_websockets && (rule.methods != Quiet{}.methods || !rule.body.empty() ||
                                  rule.status != Quiet{}.status || rule.content_type)) {
      report_.warn(node.position, "quiet",
                   "method, status, body and content_type have no effect on WebSockets");
    }
  }
}

void Rules::check_http_settings(const Subject& subject) {
  const Service& service = subject.service;
  if (service.speaks_http() || !is_sound(subject.node)) {
    return;
  }
  // A probe of ready.path is still a request, and a step of a doze may be one.
  const bool probed = service.ready.path || (service.doze && !service.doze->pause.empty());
  for (const auto& [path, in_vain] :
       {std::pair{"protocol", service.protocol && !probed},
        std::pair{"tls", service.tls && !probed},
        std::pair{"strip_prefix", service.route_options->strip_prefix == true},
        std::pair{"redirect_https", service.route_options->redirect_https == true},
        std::pair{"quiet", !service.quiet.empty()},
        std::pair{"hold.page", service.hold.page.shown}}) {
    if (in_vain) {
      warn_of_no_effect(subject, path, "on tunnels, and this service has no HTTP route");
    }
  }
}

}  // namespace rouse::config
