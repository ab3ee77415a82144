#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "activator/callers/directory.h"
#include "config/model/driver.h"
#include "kube/objects.h"
#include "kube/watches.h"

namespace rouse::activator::callers {

// The Deployments and StatefulSets that a selector selects by their pods' labels.
class WorkloadSelection {
 public:
  WorkloadSelection(kube::Watches& watches, const std::string& namespace_name,
                    const kube::Labels& selector, const std::function<void()>& on_change);

  [[nodiscard]] bool synced() const;
  // What their first pods would be like.
  [[nodiscard]] std::vector<PodProfile> templates() const;
  // Those that are not left out of their namespace's environment, as in PodProfile.
  [[nodiscard]] std::set<std::string> members() const;

 private:
  std::list<kube::Store<kube::Workload>::Selection> kinds_;
};

// Follows the pods behind one port of a Service. `on_change` must only schedule work.
class CalleeWatch : NonCopyable {
 public:
  CalleeWatch(kube::Watches& watches, const config::Kubernetes& driver,
              std::function<void()> on_change);

  // Unset while it is not known.
  std::optional<Callee> observe();

 private:
  kube::Watches& watches_;
  uint16_t number_;
  std::function<void()> on_change_;
  kube::Store<kube::Service>::Selection service_;
  kube::Labels selector_;
  std::optional<WorkloadSelection> workloads_;
};

}  // namespace rouse::activator::callers
