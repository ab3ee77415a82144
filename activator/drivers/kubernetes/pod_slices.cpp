#include "activator/drivers/kubernetes/pod_slices.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "base/text/text.h"

namespace rouse::activator {
namespace {

// In the order in which Kubernetes searches them.
std::vector<const kube::Port*> declared_ports(const kube::Pod& pod) {
  std::vector<const kube::Port*> ports;
  for (const auto role : {kube::Container::Role::main, kube::Container::Role::sidecar}) {
    for (const kube::Container& container : pod.containers) {
      for (const kube::Port& port : container.ports) {
        if (container.role == role) {
          ports.push_back(&port);
        }
      }
    }
  }
  return ports;
}

// Without a Service only busy checks call a pod. 0: they cannot.
uint16_t first_port_of(const kube::Pod& pod) {
  const auto ports = declared_ports(pod);
  return ports.empty() ? uint16_t{0} : ports.front()->number;
}

std::set<std::string_view> pods_in(const std::vector<const kube::EndpointSlice*>& slices) {
  std::set<std::string_view> uids;
  for (const kube::EndpointSlice* slice : slices) {
    for (const auto& endpoint : slice->endpoints) {
      uids.insert(endpoint.pod_uid);
    }
  }
  return uids;
}

}  // namespace

std::optional<uint16_t> target_port_of(const kube::Pod& pod, const kube::Port& port) {
  if (port.target.empty()) {
    return port.number;
  }
  if (const auto number = parse_number<uint16_t>(port.target)) {
    return number;
  }
  const auto ports = declared_ports(pod);
  const auto named = std::ranges::find(ports, port.target, &kube::Port::name);
  return named == ports.end() ? std::nullopt : std::optional((*named)->number);
}

std::vector<const kube::EndpointSlice*> PodSlices::complete(const ServiceView& view, Instant now) {
  // After an opt-out, rouse's slice stays until Kubernetes has listed the pods again.
  const bool by_pods = view.service == nullptr || view.service->intercepted ||
                       (view.lists_rouse && !view.service->selector.empty());
  std::vector<const kube::EndpointSlice*> slices;
  if (!by_pods) {
    slices = view.slices;
  }
  const std::set<std::string_view> listed = pods_in(slices);
  const std::map<std::string, Instant> before = std::exchange(listed_until_, {});
  made_.clear();
  review_at_ = end_of_time;
  for (const kube::Pod* pod : view.pods) {
    if (by_pods || listed.contains(pod->uid)) {
      listed_until_[pod->uid] = end_of_time;
      if (by_pods) {
        add(*pod, view);
      }
    } else if (const auto last = before.find(pod->uid);
               last != before.end() && now < last->second && pod->live()) {
      const Instant until = std::min(last->second, now + grace);
      listed_until_[pod->uid] = until;
      review_at_ = std::min(review_at_, until);
      add(*pod, view);
    }
  }
  for (const auto& [number, slice] : made_) {
    slices.push_back(&slice);
  }
  return slices;
}

void PodSlices::add(const kube::Pod& pod, const ServiceView& view) {
  const auto number = view.port != nullptr ? target_port_of(pod, *view.port) : first_port_of(pod);
  if (!number || pod.finished) {
    return;
  }
  kube::EndpointSlice& slice = made_[*number];
  slice.ports = {{.name = view.port_name(), .number = *number}};
  for (const Ip& ip : pod.ips) {
    if (view.service == nullptr || view.service->families.empty() ||
        std::ranges::count(view.service->families, kube::family_of(ip)) > 0) {
      slice.endpoints.push_back(
          {.ip = ip, .pod_uid = pod.uid, .ready = pod.ready, .terminating = pod.terminating});
    }
  }
}

}  // namespace rouse::activator
