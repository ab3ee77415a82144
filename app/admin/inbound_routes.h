#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "config/model/fwd.h"
#include "config/route_set.h"

namespace rouse::app {

// One way by which clients reach a service.
struct InboundRoute {
  std::string_view kind = "http";  // Or "passthrough" or "tcp".
  std::string via;                 // Empty for the file's listeners.
  config::Route route;
  double share = 1;
  bool mirror = false;
};

// It takes a time in proportion to the number of all routes.
// `of_cluster` may be null.
std::vector<InboundRoute> routes_to(const std::string& service,
                                    const std::shared_ptr<const config::Config>& file,
                                    const config::RouteSet* of_cluster);

}  // namespace rouse::app
