#pragma once

#include <memory>

#include "activator/drivers/endpoint_source.h"
#include "activator/simulation/doze_records.h"
#include "activator/simulation/watch.h"

namespace rouse::activator::simulation {

// Stands in for drivers/kubernetes and kube/scale, with their time limits. Its writes take time,
// and may conflict, be refused, or get no clear answer and then land late or never.
// `dozes` is null for a workload that never dozes.
std::shared_ptr<EndpointSource> open_pods(World& world, Thread& control, Watch& watch,
                                          DozeRecords* dozes, const Faults& faults, Host host);

}  // namespace rouse::activator::simulation
