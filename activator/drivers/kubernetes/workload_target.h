#pragma once

#include <memory>
#include <optional>
#include <string>

#include "activator/drivers/kubernetes/workload_name.h"
#include "activator/drivers/scale_target.h"

namespace rouse::kube {
struct Cluster;
}

namespace rouse::activator {

// Sizes whichever object has that name. The next two are as for a WorkloadWatch. `last_outage` is
// when the API server was last known to be away.
std::shared_ptr<ScaleTarget> open_workload(kube::Cluster& cluster, const WorkloadName& name,
                                           const kube::Resource& watched_resource,
                                           const std::string& service,
                                           std::optional<Instant> last_outage);

}  // namespace rouse::activator
