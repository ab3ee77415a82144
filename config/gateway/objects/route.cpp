#include "config/gateway/objects/route.h"

#include <algorithm>
#include <string_view>

#include "base/text/text.h"
#include "config/gateway/objects/filters.h"
#include "config/gateway/objects/matches.h"
#include "config/gateway/objects/parsing.h"

namespace rouse::config::gateway {
namespace {

Rule parse_route_rule(const kube::Json& json, const RouteObject& route) {
  Rule rule{.backends = list_of(json["backendRefs"], [&route](const kube::Json& each) {
              return BackendRef::parse(each, route.namespace_name);
            })};
  if (route.is_for_tunnels()) {
    rule.matches = {{.route = {.passthrough = true}}};
    return rule;
  }
  rule.matches = list_of(json["matches"],
                         route.kind == Kind::grpc_route ? parse_grpc_match : parse_http_match);
  if (rule.matches.empty()) {
    rule.matches.emplace_back();
  }
  parse_filters(json, route.namespace_name, rule);
  return rule;
}

std::string controller_that_accepts(const RouteObject& route) {
  const std::vector<Status::Parent>& parents = route.status.parents;
  const auto is_true = [&route](const Condition& condition, std::string_view type) {
    return condition.type == type && condition.status == "True" && condition.reason == type &&
           condition.message.empty() && condition.generation == route.generation;
  };
  const auto accepts = [&](const Status::Parent& parent, const ParentRef& ref) {
    return parent.ref == ref && parent.controller == parents.front().controller &&
           parent.conditions.size() == 2 && is_true(parent.conditions[0], "Accepted") &&
           is_true(parent.conditions[1], "ResolvedRefs");
  };
  return !parents.empty() && std::ranges::equal(parents, route.parents, accepts)
             ? parents.front().controller
             : "";
}

}  // namespace

BackendRef BackendRef::parse(const kube::Json& json, std::string_view own_namespace) {
  constexpr unsigned highest_weight = 1'000'000;
  return {.object = ObjectRef::parse(json, "Service", own_namespace),
          .port = port_in(json["port"]),
          .weight = std::min(json["weight"].number().value_or(1), highest_weight)};
}

RouteObject RouteObject::parse(Kind its_kind, const kube::Json& json) {
  RouteObject route{Object::parse(its_kind, json)};
  const kube::Json spec = json["spec"];
  route.parents = list_of(spec["parentRefs"], ParentRef::parse);
  if (its_kind != Kind::tcp_route) {
    route.hosts =
        list_of(spec["hostnames"], [](const kube::Json& each) { return to_lower(each.text()); });
  }
  if (route.hosts.empty()) {
    route.hosts.emplace_back();
  }
  std::ranges::sort(route.hosts);
  route.hosts.erase(std::ranges::unique(route.hosts).begin(), route.hosts.end());
  route.rules = list_of(spec["rules"],
                        [&route](const kube::Json& each) { return parse_route_rule(each, route); });
  route.accepted_by = controller_that_accepts(route);
  return route;
}

}  // namespace rouse::config::gateway
