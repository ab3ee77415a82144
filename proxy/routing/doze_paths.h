#pragma once

#include "activator/gate/endpoint_snapshot.h"
#include "proxy/http/head.h"

namespace rouse::proxy {

// Whether the service's backend could take the request's path for that of a `pause` or `resume`
// step. Only rouse may call those, or it would send requests to a backend that a client has paused.
bool could_reach_doze_step(const activator::EndpointSnapshot& service, const Head& request);

}  // namespace rouse::proxy
