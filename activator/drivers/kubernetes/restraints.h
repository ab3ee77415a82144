#pragma once

#include <optional>
#include <string>

#include "activator/drivers/kubernetes/workload_watch.h"
#include "activator/drivers/scale_target.h"

namespace rouse::activator {

// What rouse must not do to a workload, since it would lose data or fight another scaler.
struct Restraints {
  std::optional<Event> shrink_ban;
  std::string wake_ban;  // A clause.
};

// `autoscaler` may be null.
Restraints restraints_on(const WorkloadView& view, const kube::HorizontalPodAutoscaler* autoscaler);

kube::Store<kube::HorizontalPodAutoscaler>& autoscalers_in(kube::Watches& watches,
                                                           const std::string& namespace_name);

}  // namespace rouse::activator
