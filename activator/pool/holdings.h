#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "activator/pool/pool_plan.h"
#include "activator/state/workload_state.h"

namespace rouse::activator {

// What a member has been granted, or must get again, that its driver knows nothing of.
struct PoolClaim {
  unsigned size = 0;                // That the driver does not yet report.
  std::vector<Devices> devices;     // For the new backends of that size.
  bool used = false;                // The driver has reported a size above 0 since.
  std::set<std::string> forfeited;  // Resources that it must get again before it resumes.
  bool resumes = false;             // It has the room for that, until the resume has ended.

  void set_size(unsigned granted, std::vector<Devices> on) {
    size = granted;
    devices = granted > 0 ? std::move(on) : std::vector<Devices>();
    used = false;
  }
  void drop_size() { set_size(0, {}); }
};

// What a member has of its pool, beside what its driver reports.
struct PoolStake {
  const config::Pool* pool = nullptr;
  const PoolClaim& claim;
  bool ordered_to_stop = false;
  bool ordered_to_doze = false;
  bool lingers = false;  // Its stopping backends are not expected to go.
};

// An Occupant with only its amounts and devices.
Occupant holdings_of(const WorkloadState& workload, const PoolStake& stake);

}  // namespace rouse::activator
