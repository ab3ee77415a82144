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

// `path` takes the place of a route's prefix, or of the whole path for any other route. Unset if
// it expands too far.
std::optional<std::string> rewritten_target(const config::Route& route,
                                            const config::Template& path, const Request& request);

}  // namespace rouse::proxy
