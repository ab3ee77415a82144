#pragma once

#include <functional>
#include <optional>

#include "activator/drivers/endpoint_source.h"
#include "activator/drivers/kubernetes/service_watch.h"

namespace rouse::kube {
struct Cluster;
}

namespace rouse::activator {

// Tells whether a workload is plainly at a size of 0, for a tenth of the memory that its
// ScaleTarget takes. Whatever that target would warn of, or have to ask the API server, is not
// plain.
class RestWatch : NonCopyable {
 public:
  // `on_change` must only schedule work. It does not come for the workload's stored state, which
  // the owner's DozeStore hears of.
  RestWatch(kube::Cluster& cluster, const WorkloadName& name, std::function<void()> on_change);

  // `view` has that workload.
  [[nodiscard]] std::optional<ObservedEndpoints::Rest> observe(const ServiceView& view) const;

 private:
  kube::Cluster& cluster_;
  kube::Store<kube::HorizontalPodAutoscaler>::Selection autoscalers_;
};

}  // namespace rouse::activator
