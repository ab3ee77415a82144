#pragma once

#include <set>
#include <string>
#include <vector>

#include "activator/pool/pool_plan.h"
#include "activator/state/workload_state.h"

namespace rouse::activator {

// What a member has of its pool, beside what its driver reports.
struct PoolStake {
  const config::Pool* pool = nullptr;
  unsigned claimed = 0;  // A size that has been granted, and that the driver does not yet report.
  std::vector<Devices> claimed_devices;
  std::set<std::string> forfeited;  // Resources that it must get again before it resumes.
  bool resume_granted = false;
  bool ordered_to_stop = false;
  bool ordered_to_doze = false;
  bool lingers = false;  // Its stopping backends are not expected to go.
};

// An Occupant with only its amounts and devices.
Occupant holdings_of(const WorkloadState& workload, const PoolStake& stake);

}  // namespace rouse::activator
