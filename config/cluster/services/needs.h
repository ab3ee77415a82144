#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "config/cluster/round.h"
#include "config/cluster/services/draft.h"
#include "config/cluster/workloads/environments.h"
#include "config/rules/cycles.h"

namespace rouse::config {

// What `rouse/needs` makes each service need. It lives for one round.
class Needs {
 public:
  explicit Needs(const Round& round) : round_(round) {}

  // What it needs becomes a target too.
  void add(const ServiceDraft& draft);

  // The rest are for when every target has been added.

  void drop_cycles(const ServiceDrafts& drafts);
  // The workloads that need no annotation to sleep when their dependants do.
  [[nodiscard]] std::set<std::string_view> followers(const ServiceDrafts& drafts,
                                                     const Environments& environments) const;
  std::vector<std::string> take(const std::string& service);

 private:
  // Null if it cannot be met, or not yet.
  const Target* find(const Target& dependant, const std::string& need);
  const Target* find_workload(const Target& dependant, const std::string& need);
  void drop_cycles_of_workloads(const ServiceDrafts& drafts);
  void report(const Target& dependant, std::string_view fault);

  const Round& round_;
  NeedGraph graph_;  // Only of those that need something.
};

// Null unless it is one Deployment or StatefulSet that has been listed.
const WorkloadOutline* workload_behind(const ServiceDraft& draft, Workloads& workloads);

}  // namespace rouse::config
