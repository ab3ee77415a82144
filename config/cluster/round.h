#pragma once

#include "config/cluster/problems.h"
#include "config/cluster/secrets/secret_finder.h"
#include "config/cluster/services/readings.h"
#include "config/cluster/services/targets.h"
#include "config/cluster/siblings.h"
#include "config/cluster/workloads/workloads.h"

namespace rouse::config {

// What the sources of routes share during one translation.
struct Round {
  Readings& readings;
  Targeter& targeter;
  Workloads& workloads;
  const Siblings& siblings;
  SecretFinder& secrets;
  Problems& problems;
};

}  // namespace rouse::config
