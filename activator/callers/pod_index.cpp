#include "activator/callers/pod_index.h"

#include <algorithm>

#include "kube/objects.h"

namespace rouse::activator::callers {
namespace {

// A Deployment names each ReplicaSet after itself and the hash of the template.
std::string workload_of_pod(const kube::Pod& pod) {
  const auto& [kind, name] = pod.controller;
  if (kind == "StatefulSet" || kind == "Job") {
    return kind + "/" + name;
  }
  const auto hash = pod.labels.find("pod-template-hash");
  if (kind == "ReplicaSet" && hash != pod.labels.end() && name.ends_with("-" + hash->second)) {
    return "Deployment/" + name.substr(0, name.size() - hash->second.size() - 1);
  }
  return "";
}

PodProfile profile_of_pod(const kube::Pod& pod) {
  PodProfile profile{
      .namespace_name = pod.namespace_name, .workload = workload_of_pod(pod), .labels = pod.labels};
  for (const kube::Container& container : pod.containers) {
    for (const kube::Port& port : container.ports) {
      if (!port.name.empty()) {
        profile.ports.emplace(port.name, port.number);
      }
    }
  }
  return profile;
}

std::string key_of_pod(const kube::Json& json) {
  const kube::Json metadata = json["metadata"];
  return metadata["namespace"].text() + "/" + metadata["name"].text();
}

}  // namespace

void PodIndex::put(const kube::Json& json) {
  const kube::Pod pod = kube::Pod::parse(json);
  std::string key = key_of_pod(json);
  const auto old = pods_.find(key);
  const bool same_addresses = old != pods_.end() && old->second.ips == pod.ips;
  const uint64_t serial = same_addresses ? old->second.serial : ++serial_;
  erase(json);
  // It is still listed with an address that it has given back.
  if (pod.finished) {
    return;
  }
  const auto shared = profiles_.try_emplace(profile_of_pod(pod)).first;
  ++shared->second;
  Pod added{.shared = shared,
            .ips = pod.host_network ? std::vector<Ip>() : pod.ips,
            .serial = serial,
            .terminating = pod.terminating,
            .starting = !pod.node.empty() && pod.ips.empty() && !pod.host_network};
  starting_ += added.starting ? 1U : 0U;
  const Entry& entry = *pods_.emplace(std::move(key), std::move(added)).first;
  for (const Ip& ip : entry.second.ips) {
    by_ip_.emplace(ip, &entry);
    auto& [lowest, highest] = spans_.try_emplace(ip.is_v4(), ip, ip).first->second;
    lowest = std::min(lowest, ip);
    highest = std::max(highest, ip);
  }
}

void PodIndex::erase(const kube::Json& json) {
  const auto entry = pods_.find(key_of_pod(json));
  if (entry == pods_.end()) {
    return;
  }
  for (const Ip& ip : entry->second.ips) {
    const auto [first, last] = by_ip_.equal_range(ip);
    by_ip_.erase(
        std::find_if(first, last, [&entry](const auto& of) { return of.second == &*entry; }));
  }
  if (const auto shared = entry->second.shared; --shared->second == 0) {
    profiles_.erase(shared);
  }
  starting_ -= entry->second.starting ? 1U : 0U;
  pods_.erase(entry);
}

const PodIndex::Entry* PodIndex::find(const Ip& ip) const {
  const auto [first, last] = by_ip_.equal_range(ip);
  const auto latest = std::ranges::max_element(first, last, {}, [](const auto& of) {
    const Pod& pod = of.second->second;
    return std::pair(!pod.terminating, pod.serial);
  });
  return latest == last ? nullptr : latest->second;
}

std::vector<const PodProfile*> PodIndex::selected(const std::string& namespace_name,
                                                  const kube::Labels& selector) const {
  std::vector<const PodProfile*> found;
  for (auto next = profiles_.lower_bound({.namespace_name = namespace_name});
       next != profiles_.end() && next->first.namespace_name == namespace_name; ++next) {
    if (kube::selects(selector, next->first.labels)) {
      found.push_back(&next->first);
    }
  }
  return found;
}

std::pair<Ip, Ip> PodIndex::span(const Ip& like) const {
  const auto found = spans_.find(like.is_v4());
  return found == spans_.end() ? std::pair(like, like) : found->second;
}

}  // namespace rouse::activator::callers
