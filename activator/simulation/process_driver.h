#pragma once

#include <memory>

#include "activator/drivers/endpoint_source.h"
#include "activator/simulation/fleet.h"
#include "config/model/fwd.h"

namespace rouse::activator::simulation {

// Stands in for drivers/process: it sees and acts at once, and a backend that ends lowers the size.
std::shared_ptr<EndpointSource> open_processes(World& world, Thread& control, Fleet& fleet,
                                               const config::Service& settings, Host host);

}  // namespace rouse::activator::simulation
