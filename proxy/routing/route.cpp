#include "proxy/routing/route.h"

#include <string_view>
#include <tuple>
#include <utility>

#include "base/text/path_readings.h"
#include "base/text/pattern.h"
#include "base/text/url_path.h"
#include "config/model/route_options.h"

namespace rouse::proxy {
namespace {

std::string_view without_case_flag(std::string_view regex) {
  return regex.substr(regex.starts_with("(?i)") ? 4 : 0);
}

// Escapes and parameters do not make a path more specific.
size_t length_for_precedence(const config::Route& route) {
  if (!route.regex.empty()) {
    return without_case_flag(route.regex).size();
  }
  return (route.text_prefix ? plainest_reading_of_start(route.path) : plainest_reading(route.path))
      .size();
}

}  // namespace

Route::Route(config::RouteEntry entry, size_t index, Filters its_filters)
    : RouteEntry(std::move(entry)),
      service_index(index),
      filters(std::move(its_filters)),
      pattern(route.regex.empty() ? std::nullopt : std::optional(Pattern(route.regex))),
      length(length_for_precedence(route)),
      has_options(!filters.empty() || route.options->timeouts) {}

bool Route::is_guard() const {
  return action == Action::refuse || route.options->restrict_access();
}

bool Route::covers(std::string_view path, MatchBudget& budget) const {
  if (pattern) {
    return budget.matches(*pattern, decode_and_merge(path));
  }
  if (route.exact || !path.starts_with(route.path)) {
    return path == route.path;
  }
  const std::string_view rest = path.substr(route.path.size());
  return route.text_prefix || route.path == "/" || rest.empty() || rest.starts_with('/');
}

bool Route::path_precedes(const Route& other) const {
  const auto precedence = [](const Route& of) {
    const config::Route& match = of.route;
    // The greater text comes first in ingress-nginx. It also puts a pattern before a prefix.
    return std::tuple(match.exact, match.rank, of.length, without_case_flag(match.regex),
                      !match.text_prefix);
  };
  return precedence(*this) > precedence(other);
}

}  // namespace rouse::proxy
