#pragma once

#include "config/cluster/routes/alternatives.h"
#include "config/ingress/grants/grant.h"
#include "config/ingress/nginx/profile/canary.h"

namespace rouse::config::ingress {

// Makes a split of the canary of an Ingress's route. False if the canary must not be served. One
// that only lacks its Service gets no requests.
bool add_canary_share(const Alternatives& route, const Grant::Canary& canary,
                      const nginx::Canary& share, RouteOptions& options);

}  // namespace rouse::config::ingress
