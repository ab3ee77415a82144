#pragma once

#include "config/gateway/objects/route.h"
#include "kube/json.h"

namespace rouse::config::gateway {

Match parse_http_match(const kube::Json& json);
Match parse_grpc_match(const kube::Json& json);

// A prefix of the text of all that the regex of `route` could match, with the same rank and other
// conditions.
Route covering_prefix(Route route);

}  // namespace rouse::config::gateway
