#include "config/cluster/workloads/workloads.h"

#include <algorithm>

namespace rouse::config {

const Inventory* Workloads::inventory_of(std::string_view namespace_name) const {
  const auto found = snapshot_.inventories.find(namespace_name);
  return found == snapshot_.inventories.end() ? nullptr : &*found->second;
}

const WorkloadOutline* Workloads::find(std::string_view namespace_name, const Workload& name) {
  const auto [first, last] = index_of(namespace_name).by_name.equal_range(name.name);
  const auto found =
      std::find_if(first, last, [&name](const auto& each) { return each.second->name() == name; });
  return found == last ? nullptr : found->second;
}

std::span<const WorkloadOutline* const> Workloads::selected_by(const kube::Service& service) {
  const auto& selected = index_of(service.namespace_name).selected;
  const auto found = selected.find(&service);
  return found == selected.end() ? std::span<const WorkloadOutline* const>() : found->second;
}

bool Workloads::has_service(const WorkloadOutline& workload) {
  return index_of(workload.object.namespace_name).with_service.contains(&workload);
}

Workloads::Outlines Workloads::select(const kube::Labels& selector,
                                      const std::map<Label, Outlines>& by_label) {
  std::span<const WorkloadOutline* const> fewest;
  for (const auto& [key, value] : selector) {
    const auto found = by_label.find({key, value});
    if (found == by_label.end()) {
      return {};
    }
    if (fewest.empty() || found->second.size() < fewest.size()) {
      fewest = found->second;
    }
  }
  Outlines selected;
  for (const WorkloadOutline* candidate : fewest.first(std::min(fewest.size(), most_candidates))) {
    if (kube::selects(selector, candidate->labels)) {
      selected.push_back(candidate);
    }
  }
  return selected;
}

const Workloads::Index& Workloads::index_of(std::string_view namespace_name) {
  const auto [known, added] = indexes_.try_emplace(namespace_name);
  Index& index = known->second;
  const Inventory* inventory = added ? inventory_of(namespace_name) : nullptr;
  if (inventory == nullptr) {
    return index;
  }
  if (services_.empty()) {
    for (const kube::Service* service : snapshot_.services) {
      services_[service->namespace_name].push_back(service);
    }
  }
  std::map<Label, Outlines> by_label;
  for (const WorkloadOutline& workload : inventory->workloads) {
    index.by_name.emplace(workload.object.name, &workload);
    for (const auto& [key, value] : workload.labels) {
      by_label[{key, value}].push_back(&workload);
    }
  }
  for (const kube::Service* service : services_[namespace_name]) {
    const Outlines& selected = index.selected[service] = select(service->selector, by_label);
    index.with_service.insert(selected.begin(), selected.end());
  }
  return index;
}

}  // namespace rouse::config
