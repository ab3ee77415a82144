#pragma once

#include <memory>
#include <string>

#include "activator/drivers/job_control.h"
#include "base/event/clock.h"

namespace rouse::kube {
struct Cluster;
}

namespace rouse::activator {

// The Jobs and CronJobs of a namespace. Its first observation comes from the loop.
std::unique_ptr<JobControl> open_jobs(kube::Cluster& cluster, Clock& clock,
                                      const std::string& namespace_name);

}  // namespace rouse::activator
