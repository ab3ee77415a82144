#include "activator/drivers/kubernetes/rest_watch.h"

#include <utility>

#include "activator/drivers/kubernetes/restraints.h"
#include "activator/drivers/kubernetes/state_store.h"
#include "kube/cluster.h"

namespace rouse::activator {

RestWatch::RestWatch(kube::Cluster& cluster, const WorkloadName& name,
                     std::function<void()> on_change)
    : cluster_(cluster),
      autoscalers_(autoscalers_in(cluster.watches, name.namespace_name), name.namespace_name,
                   kube::HorizontalPodAutoscaler::for_target(name.resource.kind, name.name),
                   std::move(on_change)) {}

std::optional<ObservedEndpoints::Rest> RestWatch::observe(const ServiceView& view) const {
  const WorkloadName& name = view.workload_name;
  const kube::Workload& workload = *view.workload;
  if (!(name.is_deployment() || name.is_stateful_set()) || workload.replicas > 0U ||
      !view.pods.empty() || !workload.pin.text.empty() || !autoscalers_.objects().empty() ||
      restraints_on({.name = name, .workload = &workload}, nullptr).shrink_ban) {
    return std::nullopt;
  }
  StateStore store(cluster_.workload_states(), name.full_title(), [] {});
  store.observe(workload);
  const StoredState stored = store.state();
  WatchHealth health;
  health.add(autoscalers_.watch());
  health.add(store.watch());
  if (stored.pinned_until || !health.refusals.empty()) {
    return std::nullopt;
  }
  return ObservedEndpoints::Rest{.synced = health.synced,
                                 .stale = health.stale,
                                 .last_size = stored.last_size,
                                 .resources = workload.requests};
}

}  // namespace rouse::activator
