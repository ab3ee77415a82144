#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

#include "base/text/pattern.h"
#include "config/route_set.h"
#include "proxy/filters/filter.h"
#include "proxy/filters/match_budget.h"

namespace rouse::proxy {

// It is immutable. A request that needs it after its head has been routed holds it, since a change
// of routes may come at any time.
struct Route : config::RouteEntry, std::enable_shared_from_this<Route> {
  Route(config::RouteEntry entry, size_t index, Filters its_filters);

  // Whether it turns requests away, so that no other spelling of its path may get round it.
  [[nodiscard]] bool is_guard() const;
  // Whether its path or pattern matches a canonical path.
  [[nodiscard]] bool covers(std::string_view path, MatchBudget& budget) const;
  // Whether it wins a request that both match, as far as their paths and patterns decide.
  [[nodiscard]] bool path_precedes(const Route& other) const;

  size_t service_index;  // Among the services of its table.
  Filters filters;
  std::optional<Pattern> pattern;  // Its regex, if it has one.
  size_t length;                   // Of its path or regex, for precedence.
  bool has_options;                // It has filters or timeouts.
};

}  // namespace rouse::proxy
