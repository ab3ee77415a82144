#pragma once

#include <string>

#include "config/cluster/problems.h"
#include "config/ingress/grants/ledger.h"
#include "config/ingress/nginx/profile/profiles.h"
#include "config/ingress/nginx/servers.h"

namespace rouse::config::ingress::nginx {

// Adds the routes of snippets and of app-root to a host that has all of its paths.
void add_locations(const std::string& host, const Server& server, const Profiles& profiles,
                   Ledger& ledger, Problems& problems);

}  // namespace rouse::config::ingress::nginx
