#pragma once

#include <cstddef>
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

// Takes the inventories of some namespaces. It shares the drivers' watches, and passes on only the
// changes that show in an inventory. A copy of each would be large, so it keeps only their digests.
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
    std::optional<size_t> digest;  // Unset until there has been an inventory.
    std::string refusal;           // The last one, which an outage does not lift.
  };

  // Nothing until its watches have listed or been refused.
  static std::optional<Inventory> take_stock(Scope& scope);
  void on_timer();

  kube::Cluster& cluster_;
  std::function<void()> on_change_;
  std::map<std::string, Scope> scopes_;
  std::set<std::string> changed_;
  Timer timer_;
};

}  // namespace rouse::config
