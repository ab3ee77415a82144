#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "activator/drivers/kubernetes/watch_health.h"
#include "activator/drivers/kubernetes/workload_name.h"
#include "kube/objects.h"
#include "kube/watches.h"

namespace rouse::activator {

// What the watches show of a workload. It is valid until the loop next runs.
struct WorkloadView {
  WorkloadName name;
  const kube::Workload* workload = nullptr;
  std::vector<const kube::Pod*> pods;  // Its own: all that a shrink could stop.
  // Set behind a Service without a selector, whose ready endpoints then stand for the replicas.
  std::optional<std::vector<const kube::EndpointSlice::Endpoint*>> bare_endpoints;
  bool is_argo_template = false;
  bool storing = false;  // Its stored state is on its way to the API server.
  WatchHealth health;
};

// Watches one workload and its pods.
class WorkloadWatch : NonCopyable {
 public:
  // A kind need not say which pods are its own. Then they are those that `service` last selected,
  // or without a `service` those that name it as their owner. `on_change` must only schedule work.
  WorkloadWatch(kube::Watches& watches, WorkloadName name, const kube::Resource& watched_resource,
                const std::string& service, std::function<void()> on_change);

  WorkloadView observe();
  [[nodiscard]] const WorkloadName& name() const { return name_; }

 private:
  template <typename Object>
  using Selection = kube::Store<Object>::Selection;

  [[nodiscard]] bool is_foreign(const kube::Pod& pod, const kube::Workload& workload) const;
  [[nodiscard]] bool has_made(const kube::Pod& pod) const;
  [[nodiscard]] std::vector<const kube::EndpointSlice::Endpoint*> ready_endpoints() const;

  WorkloadName name_;
  std::function<void()> on_change_;
  kube::Store<kube::Workload>& workloads_;
  kube::Store<kube::Pod>& all_pods_;
  Selection<kube::Workload> workload_;
  Selection<kube::Service> service_;
  Selection<kube::EndpointSlice> slices_;
  std::optional<Selection<kube::Pod>> pods_;
};

}  // namespace rouse::activator
