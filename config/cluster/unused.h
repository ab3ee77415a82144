#pragma once

#include "config/cluster/problems.h"
#include "config/cluster/round.h"
#include "config/cluster/snapshot.h"
#include "config/cluster/workloads/environments.h"
#include "config/model/cluster.h"

namespace rouse::config {

// The `rouse/` annotations and labels that a finished round has had no use for. It says nothing of
// those that another installation of rouse may be using.
Problems find_unused(const Snapshot& snapshot, const Cluster& settings, const Round& round,
                     const Environments& environments);

}  // namespace rouse::config
