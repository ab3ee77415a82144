#include "config/ingress/grants/ledger.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <utility>
#include <variant>

#include "config/diagnostics.h"
#include "config/ingress/nginx/paths.h"
#include "config/model/route_limits.h"
#include "config/schema/schema.h"

namespace rouse::config::ingress {
namespace {

// As the route table orders the routes that match one path.
auto precedence_of(const Route& route) {
  std::string_view text = route.regex.empty() ? route.path : route.regex;
  text.remove_prefix(text.starts_with("(?i)") ? 4 : 0);
  return std::tuple(route.exact, route.rank, text.size(), !route.regex.empty(), !route.text_prefix,
                    text);
}

Route with_models(Route route, std::vector<std::string> models) {
  route.models = std::move(models);
  return route;
}

// For a route that does not sort before `plain`.
bool adds_only_models(const Route& route, const Route& plain) {
  return !ByMatch()(plain, with_models(route, {}));
}

}  // namespace

bool Ledger::add(Grant grant) {
  if (is_reserved(grant.route) || rival_of(grant) != nullptr) {
    return false;
  }
  if (!grant.route.regex.empty() && !admit_pattern(grant)) {
    close_start_of_pattern(grant);
    return true;
  }
  if (const size_t weight = std::max<size_t>(grant.route.models.size(), 1);
      has_room(grant.ingress->namespace_name, weight)) {
    by_namespace_[grant.ingress->namespace_name].routes += weight;
    routes_ += weight;
  } else {
    if (grant.backend != nullptr) {
      problems_.add(
          *grant.ingress, "TooMany",
          fmt::format("some routes get 404: the limits are {} of a namespace and {} in all",
                      most_routes_of_a_namespace, max_routes));
    }
    grant.close();
    grant.route.models.clear();  // Or the limit would not bound their cost.
  }
  Route route = grant.route;
  Grant& entry = grants_.emplace(std::move(route), std::move(grant)).first->second;
  for (const std::string& model : entry.route.models) {
    by_model_.emplace(with_models(entry.route, {model}), &entry);
  }
  return true;
}

bool Ledger::is_reserved(const Route& route) const {
  const Route plain = with_models(route, {});
  const auto first = reserved_.lower_bound(plain);
  return first != reserved_.end() && adds_only_models(*first, plain);
}

Grant* Ledger::rival_of(const Grant& grant) {
  const Route plain = with_models(grant.route, {});
  const auto first = grants_.lower_bound(plain);
  if (first == grants_.end() || !adds_only_models(first->first, plain)) {
    return nullptr;
  }
  if (first->second.ingress->namespace_name != grant.ingress->namespace_name) {
    return &first->second;
  }
  for (const std::string& model : grant.route.models) {
    if (const auto found = by_model_.find(with_models(plain, {model})); found != by_model_.end()) {
      return found->second;
    }
  }
  return find(grant.route);
}

void Ledger::replace(Grant grant) {
  if (const Grant* earlier = find(grant.route); earlier != nullptr && grant.route.regex.empty()) {
    grant.route.rank = std::max(grant.route.rank, earlier->route.rank);  // It may be a stand-in.
  }
  for (auto each = grants_.lower_bound(grant.route);
       each != grants_.end() && adds_only_models(each->first, grant.route);) {
    remove((each++)->first);
  }
  add(std::move(grant));
}

void Ledger::remove(const Route& route) {
  if (const auto found = grants_.find(route); found != grants_.end()) {
    for (const std::string& model : found->first.models) {
      by_model_.erase(with_models(found->first, {model}));
    }
    grants_.erase(found);
  }
}

Grant* Ledger::find(const Route& route) {
  const auto found = grants_.find(route);
  return found == grants_.end() ? nullptr : &found->second;
}

std::vector<Grant*> Ledger::of_host(const std::string& host) {
  std::vector<Grant*> found;
  for (auto each = grants_.lower_bound({.host = host, .path = {}});
       each != grants_.end() && each->first.host == host; ++each) {
    found.push_back(&each->second);
  }
  return found;
}

bool Ledger::has_host(const std::string& host) const {
  const auto first = grants_.lower_bound({.host = host, .path = {}});
  return first != grants_.end() && first->first.host == host;
}

bool Ledger::has_room(const std::string& namespace_name, size_t routes) const {
  const auto usage = by_namespace_.find(namespace_name);
  const size_t used = usage == by_namespace_.end() ? 0 : usage->second.routes;
  return used + routes <= most_routes_of_a_namespace && routes_ + routes <= max_routes;
}

bool Ledger::matches(const Route& route, std::string_view path) {
  if (!route.regex.empty()) {
    const auto* pattern = std::get_if<Pattern>(&patterns_.compile(route.regex));
    return pattern != nullptr && pattern->matches_start(path);
  }
  if (route.exact || path.size() <= route.path.size()) {
    return path == route.path;
  }
  return path.starts_with(route.path) &&
         (route.text_prefix || route.path == "/" || path[route.path.size()] == '/');
}

const Grant* Ledger::route_of(const std::string& host, std::string_view path) {
  const Grant* best = nullptr;
  for (const Grant* each : of_host(host)) {
    if (!each->route.passthrough && matches(each->route, path) &&
        (best == nullptr || precedence_of(each->route) > precedence_of(best->route))) {
      best = each;
    }
  }
  return best;
}

std::vector<Grant> Ledger::finish() && {
  std::vector<Grant> grants;
  grants.reserve(grants_.size());
  for (auto& [route, grant] : grants_) {
    // Without its tunnel, rouse ends the TLS and answers by the host's other routes.
    if (!route.passthrough || grant.backend != nullptr) {
      grants.push_back(std::move(grant));
    }
  }
  return grants;
}

bool Ledger::admit_pattern(const Grant& grant) {
  size_t& of_namespace = by_namespace_[grant.ingress->namespace_name].patterns;
  size_t& of_host = patterns_by_host_[grant.route.host];
  if (of_namespace >= most_patterns_of_a_namespace || of_host >= most_patterns_of_a_host) {
    problems_.add(*grant.ingress, "TooMany",
                  fmt::format("all that some patterns could match gets 404: the limits are {} "
                              "patterns of a host and {} of a namespace",
                              most_patterns_of_a_host, most_patterns_of_a_namespace));
    return false;
  }
  ++of_namespace;
  ++of_host;
  const auto* fault = std::get_if<std::string>(&patterns_.compile(grant.route.regex));
  if (fault != nullptr) {
    problems_.add(
        *grant.ingress, "BadPath",
        fmt::format("{} is not a pattern for RE2, so all that starts with {} gets 404: {}",
                    quote(grant.route.regex), quote(nginx::literal_start(grant.route.regex)),
                    quote(*fault)));
  }
  return fault == nullptr;
}

// The prefix is shorter than the pattern, so it needs a rank to go before the same routes.
void Ledger::close_start_of_pattern(const Grant& grant) {
  const std::string start = nginx::literal_start(grant.route.regex);
  Route route = nginx::route_covering(start);
  route.path = route.path + "/" == start ? start : route.path;
  route.host = grant.route.host;
  route.text_prefix = true;
  Grant& entry =
      grants_.try_emplace(route, Grant{.route = route, .ingress = grant.ingress}).first->second;
  entry.route.rank = std::max({entry.route.rank, grant.route.rank, uint16_t{1}});
  entry.close();
}

}  // namespace rouse::config::ingress
