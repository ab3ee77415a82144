#pragma once

#include <map>
#include <set>
#include <string>

#include "activator/drivers/kubernetes/condemned.h"
#include "activator/drivers/kubernetes/workload_watch.h"
#include "activator/drivers/scale_target.h"

namespace rouse::activator {

// Turns one workload's pods into replicas, with what is known of the order in which their
// controller would stop them. Pods that it may be about to stop are left out.
class ReplicaLister {
 public:
  // `scale` has its size already.
  void add(const WorkloadView& view, Instant now, ObservedScale& scale);
  [[nodiscard]] const Condemned& condemned() const { return condemned_; }

 private:
  void add_pods(const WorkloadView& view, ObservedScale& scale);
  void count_restarts(const WorkloadView& view, ObservedScale& scale);
  void sync_condemned(const WorkloadView& view, Instant now, const ObservedScale& scale);

  Condemned condemned_;
  std::set<std::string> started_;                   // By uid.
  std::map<std::string, unsigned> known_restarts_;  // By the pod's uid and the container's name.
  unsigned restarts_ = 0;
  std::string last_restart_;
};

}  // namespace rouse::activator
