#include "proxy/routing/route_table.h"

#include <utility>

#include "base/text/text.h"
#include "proxy/http/head.h"

namespace rouse::proxy {

RouteTable::RouteTable(Services services, std::vector<config::ClosedRoute> closed)
    : services_(std::move(services)), closed_(std::move(closed)) {
  for (size_t index = 0; index < services_.size(); ++index) {
    for (const config::Route& route : services_[index]->routes) {
      add({.service = index, .route = &route});
    }
  }
  for (const auto& [route, cause] : closed_) {
    add({.service = services_.size(), .route = &route, .closed = cause});
  }
}

void RouteTable::add(const Match& match) {
  const config::Route& route = *match.route;
  const std::string host = route.host.substr(route.host.starts_with('*') ? 1 : 0);
  if (route.passthrough) {
    passthrough_.emplace(host, match);
  } else {
    (host.empty() ? any_host_ : hosts_[host]).add(match);
  }
}

template <typename Value>
const Value* RouteTable::find_host(const Map<Value>& hosts, std::string_view authority) {
  if (hosts.empty() || authority.starts_with('.')) {
    return nullptr;
  }
  Text lower(host_of(authority));
  std::ranges::transform(lower, lower.begin(), [](char c) { return to_lower(c); });
  const std::string_view host = lower;
  auto found = hosts.find(host);
  if (const size_t dot = host.find('.'); found == hosts.end() && dot != std::string_view::npos) {
    found = hosts.find(host.substr(dot));
  }
  return found == hosts.end() ? nullptr : &found->second;
}

const RouteTable::Match* RouteTable::find(std::string_view authority, std::string_view path,
                                          const Fields& fields) const {
  const Paths* paths = find_host(hosts_, authority);
  return (paths != nullptr ? *paths : any_host_).find(path, fields);
}

const RouteTable::Match* RouteTable::find_passthrough(std::string_view server_name) const {
  return is_authority(server_name) ? find_host(passthrough_, server_name) : nullptr;
}

void RouteTable::Paths::add(const Match& match) {
  const std::string& path = match.route->path;
  if (match.route->exact) {
    exact_[path].add(match);
  } else {
    prefixes_[path == "/" ? "" : path].add(match);
    longest_prefix_ = std::max(longest_prefix_, path.size());
  }
}

const RouteTable::Match* RouteTable::Paths::find(std::string_view path,
                                                 const Fields& fields) const {
  const auto look_in = [&](const Map<Choices>& routes) {
    const auto found = routes.find(path);
    return found == routes.end() ? nullptr : found->second.find(fields);
  };
  const Match* match = look_in(exact_);
  while (match == nullptr) {
    match = path.size() <= longest_prefix_ ? look_in(prefixes_) : nullptr;
    if (path.empty()) {
      break;
    }
    const size_t slash = path.rfind('/');
    path = path.substr(0, slash == std::string_view::npos ? 0 : slash);
  }
  return match;
}

void RouteTable::Choices::add(const Match& match) {
  std::vector<std::string> names;
  std::string values;
  for (const auto& [name, value] : match.route->headers) {
    names.push_back(name);
    values.append(value).push_back('\n');
  }
  auto group = std::ranges::find(groups_, names, &SameNames::names);
  if (group == groups_.end()) {
    const auto fewer = [&names](const SameNames& g) { return g.names.size() < names.size(); };
    group = groups_.insert(std::ranges::find_if(groups_, fewer), {.names = names});
  }
  group->by_values.emplace(values, match);
}

const RouteTable::Match* RouteTable::Choices::find(const Fields& fields) const {
  for (const SameNames& group : groups_) {
    Text values;
    for (const std::string& name : group.names) {
      // No field's value has a line break, so one stands for a missing field.
      values.append(fields.find(name).value_or("\n")).push_back('\n');
    }
    if (const auto found = group.by_values.find(std::string_view(values));
        found != group.by_values.end()) {
      return &found->second;
    }
  }
  return nullptr;
}

}  // namespace rouse::proxy
