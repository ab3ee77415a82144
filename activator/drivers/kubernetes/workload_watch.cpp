#include "activator/drivers/kubernetes/workload_watch.h"

#include <algorithm>
#include <set>
#include <utility>

namespace rouse::activator {

WorkloadWatch::WorkloadWatch(kube::Watches& watches, WorkloadName name,
                             const kube::Resource& watched_resource, const std::string& service,
                             std::function<void()> on_change)
    : name_(std::move(name)),
      on_change_(std::move(on_change)),
      workloads_(watches.store<kube::Workload>(watched_resource, name_.namespace_name)),
      all_pods_(watches.store<kube::Pod>(kube::resources::pods, name_.namespace_name)),
      workload_(workloads_, name_.namespace_name, kube::named(name_.name), on_change_),
      service_(watches.store<kube::Service>(kube::resources::services, name_.namespace_name),
               name_.namespace_name, kube::named(service), on_change_),
      slices_(watches.store<kube::EndpointSlice>(kube::resources::endpoint_slices,
                                                 name_.namespace_name),
              name_.namespace_name, {{kube::EndpointSlice::service_label, service}}, on_change_) {
  pods_.emplace(all_pods_, name_.namespace_name, kube::Labels(), on_change_);
}

WorkloadView WorkloadWatch::observe() {
  WorkloadView view{.name = name_};
  view.health.add(workload_.watch());
  view.health.add(service_.watch());
  view.health.add(slices_.watch());
  view.health.add(all_pods_);
  const auto workloads = workload_.objects();
  if (workloads.empty()) {
    return view;
  }
  view.workload = workloads.front();

  kube::Labels selector = view.workload->selector;
  if (const auto services = service_.objects(); !services.empty()) {
    if (services.front()->selector.empty() && !services.front()->intercepted) {
      view.bare_endpoints = ready_endpoints();
    } else if (selector.empty()) {
      selector = services.front()->selector;
      // Argo narrows the Service to one version of a Rollout.
      selector.erase(kube::Pod::argo_hash_label);
    }
  }
  // Its selector may be made of expressions alone, which a Store cannot look up.
  const bool by_owner = selector.empty() && service_.selector() == kube::named("");
  if (by_owner) {
    selector = kube::everything();
  }
  if (!selector.empty() && selector != pods_->selector()) {
    pods_.emplace(all_pods_, name_.namespace_name, std::move(selector), on_change_);
  }
  view.pods = pods_->objects();
  view.is_argo_template = name_.is_deployment() && view.workload->lends_template_to_argo(view.pods);
  std::erase_if(view.pods, [&](const kube::Pod* pod) {
    return is_foreign(*pod, *view.workload) || (by_owner && !has_made(*pod));
  });
  return view;
}

// Its labels may match, but no controller takes another's pod.
bool WorkloadWatch::is_foreign(const kube::Pod& pod, const kube::Workload& workload) const {
  const auto& [kind, name] = pod.controller;
  if (kind.empty()) {
    // A controller adopts only a pod that it could have made.
    return !workload.selector.empty() &&
           ((name_.is_deployment() && !pod.labels.contains("pod-template-hash")) ||
            (name_.is_stateful_set() && !pod.name.starts_with(workload.name + "-")));
  }
  if (name_.is_stateful_set()) {
    return kind != "StatefulSet" || name != workload.name;
  }
  if (name_.is_argo_rollout()) {
    return !pod.labels.contains(kube::Pod::argo_hash_label);
  }
  if (!name_.is_deployment()) {
    return false;
  }
  if (kind != "ReplicaSet" || pod.labels.contains(kube::Pod::argo_hash_label)) {
    return true;
  }
  // It is named DEPLOYMENT-HASH. If that Deployment has let go of it, this one may have adopted it.
  const kube::Workload* maker =
      workloads_.find(name_.namespace_name, name.substr(0, name.rfind('-')));
  return maker != nullptr && maker != &workload && kube::selects(maker->selector, pod.labels);
}

bool WorkloadWatch::has_made(const kube::Pod& pod) const {
  const std::string& owner = pod.controller.name;
  return (name_.is_deployment() ? owner.substr(0, owner.rfind('-')) : owner) == name_.name;
}

std::vector<const kube::EndpointSlice::Endpoint*> WorkloadWatch::ready_endpoints() const {
  std::vector<const kube::EndpointSlice::Endpoint*> ready;
  std::set<std::string> keys;
  for (const kube::EndpointSlice* slice : slices_.objects()) {
    for (const auto& endpoint : slice->endpoints) {
      if (!slice->own && endpoint.ready && !endpoint.terminating &&
          keys.insert(endpoint.key()).second) {
        ready.push_back(&endpoint);
      }
    }
  }
  return ready;
}

}  // namespace rouse::activator
