#pragma once

#include <memory>
#include <string>
#include <vector>

#include "config/model/fwd.h"
#include "config/model/scale.h"

namespace rouse::activator {

// The settings of all services that share a workload, as one.
struct WorkloadPolicy {
  using Settings = std::shared_ptr<const config::Service>;

  struct Input {
    Settings settings;
    bool scales = false;  // It asks for the workload to be scaled, and has not been removed.
  };

  // The service whose settings count where they cannot be merged.
  Settings first;
  bool scaled = false;
  std::string environment;  // That it sleeps and wakes with, if any.
  config::Scale scale;
  Duration ready_timeout{};
  std::vector<Settings> checked;  // The services whose busy checks count.
  Duration busy_interval{};
  Settings dozer;  // The service whose `doze` counts, if one does.
  Duration doze_after = never;

  // Where their sizes or times differ, the largest counts. There must be at least one.
  static WorkloadPolicy merge(std::vector<Input> inputs);
};

}  // namespace rouse::activator
