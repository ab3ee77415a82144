#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/event/clock.h"
#include "config/cluster/snapshot.h"
#include "kube/cluster.h"
#include "kube/jobs.h"

namespace rouse::config {

// Keeps the inventories of some namespaces. It shares the drivers' watches, and passes on only the
// changes that show in an inventory.
class InventoryWatch : NonCopyable {
 public:
  // `on_change` must only schedule work.
  InventoryWatch(kube::Cluster& cluster, std::function<void()> on_change);

  // Forgets all others, and adds their inventories. False while that of an environment is lacking.
  bool fill(const std::set<std::string>& namespaces, Snapshot& snapshot);

 private:
  struct Scope {
    Scope(InventoryWatch& owner, const std::string& name);

    std::function<void()> on_change;
    kube::Store<kube::Workload>::Selection deployments;
    kube::Store<kube::Workload>::Selection stateful_sets;
    std::optional<kube::Store<kube::CronJob>::Selection> cron_jobs;
  };

  // Tells whether the inventory has changed.
  bool take_stock(const std::string& name, const Scope& scope);
  void on_timer();

  kube::Cluster& cluster_;
  std::function<void()> on_change_;
  std::map<std::string, Scope> scopes_;
  Inventories inventories_;
  std::set<std::string> changed_;
  Timer timer_;
};

}  // namespace rouse::config
