#pragma once

#include <memory>

#include "activator/drivers/endpoint_source.h"
#include "base/event/loop.h"
#include "base/net/http_client.h"
#include "config/model/fwd.h"

namespace rouse::kube {
struct Cluster;
}

namespace rouse::activator {

// What any driver may use. It must outlive them all.
struct DriverContext {
  Loop& loop;
  HttpClient& http;
  kube::Cluster* cluster = nullptr;  // Null unless some service needs one.
};

// The driver that the service's settings name.
std::shared_ptr<EndpointSource> open_source(const config::Service& service,
                                            const DriverContext& context);

// Whether that driver has anything to find out or to keep before it is first asked for a start.
bool needs_driver_at_rest(const config::Service& service);

}  // namespace rouse::activator
