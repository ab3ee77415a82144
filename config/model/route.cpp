#include "config/model/route.h"

#include <tuple>

#include "config/model/route_options.h"

namespace rouse::config {

bool Route::operator==(const Route& /*other*/) const = default;

bool ByMatch::operator()(const Route& a, const Route& b) const {
  const auto match_of = [](const Route& route) {
    return std::tie(route.host, route.path, route.exact, route.text_prefix, route.regex,
                    route.methods, route.headers, route.query, route.passthrough, route.models);
  };
  return match_of(a) < match_of(b);
}

}  // namespace rouse::config
