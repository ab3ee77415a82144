#include "activator/drivers/kubernetes/service_watch.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "kube/workload_kinds.h"

namespace rouse::activator {
namespace {

std::vector<kube::Resource> workload_resources(const std::optional<config::Workload>& named) {
  std::vector<kube::Resource> usual{kube::resources::deployments, kube::resources::stateful_sets};
  if (!named) {
    return usual;
  }
  const kube::Resource wanted{.group = named->group, .plural = named->resource};
  const auto known = std::ranges::find(usual, wanted.text(), &kube::Resource::text);
  return {known == usual.end() ? wanted : *known};
}

}  // namespace

ServiceWatch::ServiceWatch(kube::Watches& watches, config::Kubernetes settings,
                           std::function<void()> on_change)
    : watches_(watches),
      settings_(std::move(settings)),
      on_change_(std::move(on_change)),
      service_(watches.store<kube::Service>(kube::resources::services, settings_.namespace_name),
               settings_.namespace_name, kube::named(settings_.service), on_change_),
      slices_(watches.store<kube::EndpointSlice>(kube::resources::endpoint_slices,
                                                 settings_.namespace_name),
              settings_.namespace_name, {{kube::EndpointSlice::service_label, settings_.service}},
              on_change_) {
  select({});
}

ServiceView ServiceWatch::observe() {
  const auto services = service_.objects();
  const kube::Service* service = services.empty() ? nullptr : services.front();
  if (const kube::Labels selector = service == nullptr ? kube::Labels() : service->selector;
      selector != pods_->selector()) {
    select(selector);
  } else if (workloads_.empty()) {
    select_workloads();
  }

  ServiceView view{.service = service,
                   .needs_no_service = service == nullptr && settings_.workload &&
                                       (settings_.service.empty() || settings_.service_optional),
                   .pods = pods_->objects(),
                   .lacks_room = workloads_.empty()};
  if (service != nullptr) {
    view.slices = slices_.objects();
    view.lists_rouse = std::erase_if(view.slices, std::mem_fn(&kube::EndpointSlice::own)) > 0;
  }
  view.health.add(service_.watch());
  view.health.add(slices_.watch());
  view.health.add(pods_->watch());
  for (const auto& selection : workloads_) {
    view.health.add(selection.watch());
  }
  // Held back until every watch has an outcome, so that all missing rights are named at once.
  if (view.health.synced) {
    view.service_problem = view.needs_no_service ? "" : find_port(view);
    view.workload_problem = find_workload(view);
    add_own_pods(view);
    reject_argo_template(view);
    if (!view.health.refusals.empty()) {
      view.service_problem = fmt::to_string(fmt::join(view.health.refusals, "; "));
    }
  }
  return view;
}

void ServiceWatch::select(const kube::Labels& selector) {
  pods_.emplace(watches_.store<kube::Pod>(kube::resources::pods, settings_.namespace_name),
                settings_.namespace_name, selector, on_change_);
  select_workloads();
}

void ServiceWatch::select_workloads() {
  workloads_.clear();
  for (const kube::Resource& resource : workload_resources(settings_.workload)) {
    if (resource.version.empty() && !watches_.has_room_for(resource, settings_.namespace_name)) {
      continue;
    }
    workloads_.emplace_back(
        watches_.store<kube::Workload>(resource, settings_.namespace_name),
        settings_.namespace_name,
        settings_.workload ? kube::named(settings_.workload->name) : pods_->selector(), on_change_);
  }
}

std::string ServiceWatch::find_port(ServiceView& view) const {
  if (view.service == nullptr) {
    return fmt::format(
        "there is no {}{}", service_title(),
        settings_.workload ? ", and a workload without one can have no routes and no port" : "");
  }
  if (view.service->type == kube::Service::Type::external_name) {
    return service_title() + " is of type ExternalName, so it has no pods";
  }
  if (view.service->intercepted && view.service->selector.empty()) {
    return fmt::format("{} has nothing but {} in its selector, so it has no pods", service_title(),
                       kube::Service::intercept_key);
  }
  std::vector<std::string> choices;
  for (const kube::Port& port : view.service->ports) {
    const std::string number = std::to_string(port.number);
    if (settings_.port ? *settings_.port == port.name || *settings_.port == number
                       : view.service->ports.size() == 1) {
      view.port = &port;
      return {};
    }
    choices.push_back(port.name.empty() ? number : fmt::format("{} ({})", port.name, number));
  }
  if (choices.empty()) {
    return service_title() + " has no TCP port";
  }
  return settings_.port ? fmt::format("{} has no TCP port {}, only {}", service_title(),
                                      *settings_.port, fmt::join(choices, ", "))
                        : fmt::format("{} has several ports, so set kubernetes.port to one of {}",
                                      service_title(), fmt::join(choices, ", "));
}

std::string ServiceWatch::find_workload(ServiceView& view) const {
  std::vector<std::string> choices;
  for (const auto& selection : workloads_) {
    for (const kube::Workload* workload : selection.objects()) {
      view.workload = workload;
      view.workload_name = {settings_.namespace_name, selection.watch().resource(), workload->name};
      view.watched_resource = selection.watch().wanted();
      choices.push_back(view.workload_name.title());
    }
  }
  if (choices.size() == 1) {
    return {};
  }
  view.workload = nullptr;
  if (!choices.empty()) {
    return fmt::format("{} selects several workloads, so set kubernetes.workload to one of {}",
                       service_title(), fmt::join(choices, ", "));
  }
  if (workloads_.empty()) {
    return fmt::format("namespace {} has workloads of over {} custom kinds",
                       settings_.namespace_name, kube::Watches::most_other_kinds);
  }
  if (settings_.workload) {
    return fmt::format("there is no {}/{} in namespace {}",
                       workloads_.front().watch().resource().text(), settings_.workload->name,
                       settings_.namespace_name);
  }
  return service_title() + " selects no Deployment or StatefulSet; set kubernetes.workload";
}

// For a workload without a Service.
void ServiceWatch::add_own_pods(ServiceView& view) {
  if (!view.needs_no_service || view.workload == nullptr) {
    own_pods_.reset();
    return;
  }
  const WorkloadName& name = view.workload_name;
  if (view.workload->selector.empty() && !name.is_deployment() && !name.is_stateful_set()) {
    view.workload_problem =
        name.title() +
        " has no spec.selector.matchLabels, so rouse needs a Service to find its pods";
    view.workload = nullptr;
    return;
  }
  if (!own_pods_) {
    own_pods_ =
        std::make_unique<WorkloadWatch>(watches_, name, view.watched_resource, "", on_change_);
  }
  WorkloadView own = own_pods_->observe();
  view.pods = std::move(own.pods);
  if (own.is_argo_template) {
    argo_template_ = view.workload->uid;
  }
}

// A Rollout with a workloadRef copies a Deployment's template, and leaves the Deployment at 0. Only
// the Rollout's pods show that, so it is remembered until the Deployment runs without them.
void ServiceWatch::reject_argo_template(ServiceView& view) {
  if (view.workload == nullptr || !view.workload_name.is_deployment()) {
    return;
  }
  if (view.workload->lends_template_to_argo(view.pods)) {
    argo_template_ = view.workload->uid;
  } else if (view.workload->replicas > 0U) {
    argo_template_.clear();
  }
  if (!argo_template_.empty() && argo_template_ == view.workload->uid) {
    view.workload_problem = fmt::format(
        "{} is only the template of an Argo Rollout, so set kubernetes.workload to "
        "rollouts.argoproj.io/NAME",
        view.workload_name.title());
    view.leads_to_argo_template = true;
    view.workload = nullptr;
  }
}

std::string ServiceWatch::service_title() const {
  return fmt::format("Service {}/{}", settings_.namespace_name, settings_.service);
}

}  // namespace rouse::activator
