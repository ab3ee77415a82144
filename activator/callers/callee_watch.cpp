#include "activator/callers/callee_watch.h"

#include <algorithm>
#include <utility>

#include "base/text/text.h"
#include "config/cluster/workloads/outline.h"

namespace rouse::activator::callers {
namespace {

PodProfile first_pod_of(const kube::Workload& workload, const std::string& kind) {
  PodProfile profile{.workload = kind + "/" + workload.name, .labels = workload.labels};
  if (kind == "StatefulSet") {
    const std::string ordinal = std::to_string(workload.first_ordinal);
    profile.labels["statefulset.kubernetes.io/pod-name"] = workload.name + "-" + ordinal;
    profile.labels["apps.kubernetes.io/pod-index"] = ordinal;
  }
  for (const kube::Port& port : workload.ports) {
    if (!port.name.empty()) {
      profile.ports.emplace(port.name, port.number);
    }
  }
  return profile;
}

}  // namespace

WorkloadSelection::WorkloadSelection(kube::Watches& watches, const std::string& namespace_name,
                                     const kube::Labels& selector,
                                     const std::function<void()>& on_change) {
  for (const auto& [plural, kind] :
       {std::pair("deployments", "Deployment"), std::pair("statefulsets", "StatefulSet")}) {
    const kube::Resource resource{.group = "apps", .version = "v1", .plural = plural, .kind = kind};
    kinds_.emplace_back(watches.store<kube::Workload>(resource, namespace_name), namespace_name,
                        selector, on_change);
  }
}

bool WorkloadSelection::synced() const {
  return std::ranges::all_of(kinds_, [](const auto& kind) { return kind.watch().health().synced; });
}

std::vector<PodProfile> WorkloadSelection::templates() const {
  std::vector<PodProfile> profiles;
  for (const auto& kind : kinds_) {
    for (const kube::Workload* workload : kind.objects()) {
      profiles.push_back(first_pod_of(*workload, kind.watch().wanted().kind));
    }
  }
  return profiles;
}

std::set<std::string> WorkloadSelection::members() const {
  std::set<std::string> names;
  for (const auto& kind : kinds_) {
    for (const kube::Workload* workload : kind.objects()) {
      if (!config::is_switched_off(workload->annotations)) {
        names.insert(kind.watch().wanted().kind + "/" + workload->name);
      }
    }
  }
  return names;
}

CalleeWatch::CalleeWatch(kube::Watches& watches, const config::Kubernetes& driver,
                         std::function<void()> on_change)
    : watches_(watches),
      number_(parse_number<uint16_t>(driver.port.value_or("")).value_or(0)),
      on_change_(std::move(on_change)),
      service_(watches.store<kube::Service>(kube::resources::services, driver.namespace_name),
               driver.namespace_name, kube::named(driver.service), on_change_) {}

std::optional<Callee> CalleeWatch::observe() {
  const std::vector<const kube::Service*> found = service_.objects();
  if (found.empty()) {
    return std::nullopt;
  }
  const kube::Service& service = *found.front();
  if (!workloads_ || selector_ != service.selector) {
    selector_ = service.selector;
    workloads_.emplace(watches_, service.namespace_name, selector_, on_change_);
  }
  const auto port = std::ranges::find(service.ports, number_, &kube::Port::number);
  if (port == service.ports.end() || !workloads_->synced()) {
    return std::nullopt;
  }
  return Callee{
      .namespace_name = service.namespace_name,
      .selector = selector_,
      .port = port->target.empty() ? std::to_string(port->number) : port->target,
      .templates = workloads_->templates(),
      .exposed = service.type != kube::Service::Type::cluster_ip || service.has_external_ips,
      .addresses = service.addresses};
}

}  // namespace rouse::activator::callers
