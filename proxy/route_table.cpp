#include "proxy/route_table.h"

#include "base/text.h"
#include "proxy/head.h"

namespace rouse::proxy {

RouteTable::RouteTable(const std::vector<config::Service>& services) {
  for (size_t index = 0; index < services.size(); ++index) {
    for (const config::Route& route : services[index].routes) {
      Paths* paths = &any_host_;
      if (route.host.starts_with('*')) {
        paths = &wildcards_[route.host.substr(1)];
      } else if (!route.host.empty()) {
        paths = &hosts_[route.host];
      }
      if (route.exact) {
        paths->exact.emplace(route.path, index);
      } else {
        const std::string prefix = route.path == "/" ? "" : route.path;
        paths->prefixes.emplace(prefix, index);
        paths->longest_prefix = std::max(paths->longest_prefix, prefix.size());
      }
    }
  }
}

std::optional<size_t> RouteTable::find(std::string_view authority, std::string_view path) const {
  return paths_of(authority).find(path);
}

const RouteTable::Paths& RouteTable::paths_of(std::string_view authority) const {
  if (hosts_.empty() && wildcards_.empty()) {
    return any_host_;
  }
  Text lower(host_of(authority));
  std::ranges::transform(lower, lower.begin(), [](char c) { return to_lower(c); });
  const std::string_view host = lower;
  if (const auto named = hosts_.find(host); named != hosts_.end()) {
    return named->second;
  }
  if (const size_t dot = host.find('.'); dot != 0 && dot != std::string_view::npos) {
    if (const auto wild = wildcards_.find(host.substr(dot)); wild != wildcards_.end()) {
      return wild->second;
    }
  }
  return any_host_;
}

std::optional<size_t> RouteTable::Paths::find(std::string_view path) const {
  if (const auto whole = exact.find(path); whole != exact.end()) {
    return whole->second;
  }
  while (true) {
    if (path.size() <= longest_prefix) {
      if (const auto prefix = prefixes.find(path); prefix != prefixes.end()) {
        return prefix->second;
      }
    }
    if (path.empty()) {
      return std::nullopt;
    }
    const size_t slash = path.rfind('/');
    path = path.substr(0, slash == std::string_view::npos ? 0 : slash);
  }
}

}  // namespace rouse::proxy
