#pragma once

#include "config/gateway/listeners/plan.h"
#include "config/gateway/objects/gateway.h"
#include "config/gateway/objects/status.h"
#include "kube/objects.h"

// rouse's own part of a status, as StatusUpdate::of() takes it.
namespace rouse::config::gateway {

// How far a Gateway's Service has come.
struct Exposure {
  const kube::Service* service = nullptr;  // Null unless it exists and is the Gateway's.
  bool name_is_taken = false;
  bool published = false;  // rouse has listed itself in it.
};

Status status_of_class(const GatewayClass& gateway_class);

// Once its routes have been attached.
Status status_of_gateway(const GatewayPlan& plan, const Exposure& exposure);

}  // namespace rouse::config::gateway
