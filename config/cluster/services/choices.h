#pragma once

#include <vector>

#include "config/cluster/problems.h"
#include "config/cluster/services/readings.h"
#include "config/cluster/services/targets.h"

namespace rouse::config {

// The annotations for a target's service, the weakest first: those translated from ingress-nginx's,
// the Ingresses' own from the youngest on, and then the Service's. It stops at one more than a
// service takes, by which the reader knows that there are too many. A workload has only its own.
std::vector<Choice> choose_annotations(const Target& target, Problems& problems);

}  // namespace rouse::config
