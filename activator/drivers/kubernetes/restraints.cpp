#include "activator/drivers/kubernetes/restraints.h"

#include <fmt/core.h>

namespace rouse::activator {
namespace {

Restraints left_to_another(const char* reason, const std::string& clause) {
  return {.shrink_ban = Event{.warning = true, .reason = reason, .message = clause},
          .wake_ban = clause + ", so rouse does not wake it"};
}

}  // namespace

Restraints restraints_on(const WorkloadView& view,
                         const kube::HorizontalPodAutoscaler* autoscaler) {
  const std::string title = view.name.title();
  if (view.is_argo_template) {
    return left_to_another("WrongWorkload", title + " is only the template of an Argo Rollout");
  }
  // Either would undo a sleep, and stop a woken pod under its requests.
  if (autoscaler != nullptr &&
      (!autoscaler->scaled_object.empty() || autoscaler->min_replicas == 0)) {
    return left_to_another("OtherAutoscaler", fmt::format("{} decides whether {} runs at all",
                                                          autoscaler->title(), title));
  }
  // An OpenKruise CloneSet has no policy for that: a pod's claims always go with it.
  const bool is_clone_set = view.name.resource.text() == "clonesets.apps.kruise.io";
  if (view.workload->deletes_claims || (is_clone_set && view.workload->has_claims)) {
    return {.shrink_ban =
                Event{.warning = true,
                      .reason = "DeletesVolumes",
                      .message = fmt::format("{} deletes its volumes when it shrinks{}", title,
                                             is_clone_set ? "" : " (whenScaled: Delete)")}};
  }
  return {};
}

kube::Store<kube::HorizontalPodAutoscaler>& autoscalers_in(kube::Watches& watches,
                                                           const std::string& namespace_name) {
  return watches.store<kube::HorizontalPodAutoscaler>(
      {.group = "autoscaling", .version = "v1", .plural = "horizontalpodautoscalers"},
      namespace_name);
}

}  // namespace rouse::activator
