#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "config/cluster/problems.h"
#include "config/cluster/routes/patterns.h"
#include "config/ingress/grants/grant.h"

namespace rouse::config::ingress {

inline constexpr size_t most_routes_of_a_namespace = 20'000;

// The routes granted in one round, each once. It enforces their limits. A route that it cannot take
// is entered as closed, so that its requests do not fall to a wider one.
class Ledger {
 public:
  Ledger(const std::set<Route, ByMatch>& reserved, Patterns& patterns, Problems& problems)
      : reserved_(reserved), patterns_(patterns), problems_(problems) {}

  // False if the file or an earlier grant has the route, or is its rival.
  bool add(Grant grant);
  // In the place of any earlier grant, and of those that differ from it only in their models.
  void replace(Grant grant);
  void remove(const Route& route);

  // Null if no Ingress has it.
  Grant* find(const Route& route);
  // The earlier grant that keeps this one out, or null. Routes that differ only in their models
  // share their requests until the body has been read, and are listed together. So they are all of
  // one namespace, and no two have a name in common.
  Grant* rival_of(const Grant& grant);
  // They stay where they are until they are removed or replaced.
  std::vector<Grant*> of_host(const std::string& host);
  [[nodiscard]] bool has_host(const std::string& host) const;
  [[nodiscard]] bool has_room(const std::string& namespace_name, size_t routes) const;
  // Whatever the request's method and query.
  bool matches(const Route& route, std::string_view path);
  // The one that such a request goes by, or null.
  const Grant* route_of(const std::string& host, std::string_view path);

  std::vector<Grant> finish() &&;

 private:
  struct Usage {
    size_t routes = 0;
    size_t patterns = 0;
  };

  [[nodiscard]] bool is_reserved(const Route& route) const;
  bool admit_pattern(const Grant& grant);
  void close_start_of_pattern(const Grant& grant);

  const std::set<Route, ByMatch>& reserved_;
  Patterns& patterns_;
  Problems& problems_;
  std::map<Route, Grant, ByMatch> grants_;
  std::map<Route, Grant*, ByMatch> by_model_;  // Each key has one of the grant's names.
  // Of the routes within the limits.
  std::map<std::string_view, Usage> by_namespace_;
  std::map<std::string, size_t> patterns_by_host_;
  size_t routes_ = 0;
};

}  // namespace rouse::config::ingress
