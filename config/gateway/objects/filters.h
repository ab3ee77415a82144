#pragma once

#include <string_view>

#include "config/gateway/objects/route.h"
#include "kube/json.h"

namespace rouse::config::gateway {

// Gives a rule, which has its matches and backends, its filters and timeouts or else a fault.
void parse_filters(const kube::Json& json, std::string_view own_namespace, Rule& rule);

}  // namespace rouse::config::gateway
