#pragma once

#include <optional>
#include <string>

#include "config/model/route.h"
#include "config/model/template.h"
#include "proxy/filters/filter.h"

namespace rouse::proxy {

// Changes the path and the host that the backend gets, by the `rewrite` of the request's route.
class Rewrite final : public Filter {
 public:
  Verdict on_request(Request& request, Context& context) const override;
  void on_response(const Request& request, Head& response, Context& context) const override;
};

// What follows the route's prefix in the request's path, with one slash between the two.
void append_rest_of_path(const config::Route& route, const Request& request, std::string& url);

// `path` is that of the route's `rewrite`. It takes the place of the route's prefix, or else of the
// whole path. Unset if it expands too far.
std::optional<std::string> rewritten_target(const config::Route& route,
                                            const config::Template& path, const Request& request);

}  // namespace rouse::proxy
