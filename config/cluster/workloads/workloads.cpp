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
  return entry_of(service, index_of(service.namespace_name).selected);
}

std::span<const WorkloadOutline* const> Workloads::suspected_behind(const kube::Service& service) {
  return entry_of(service, index_of(service.namespace_name).suspected);
}

std::span<const WorkloadOutline* const> Workloads::entry_of(const kube::Service& service,
                                                            const ByService& all) {
  const auto found = all.find(&service);
  return found == all.end() ? std::span<const WorkloadOutline* const>() : found->second;
}

bool Workloads::has_service(const WorkloadOutline& workload) {
  const Index& index = index_of(workload.object.namespace_name);
  return index.over_limit || index.with_service.contains(&workload);
}

bool Workloads::is_over_limit(std::string_view namespace_name) {
  return index_of(namespace_name).over_limit;
}

void Workloads::Index::add(const kube::Service& service) {
  Outlines found = select(service.selector);
  ByService& kind = found.empty() ? suspected : selected;
  if (found.empty()) {
    found = suspect(service.selector);
  }
  with_service.insert(found.begin(), found.end());
  kind.emplace(&service, std::move(found));
}

Workloads::Outlines Workloads::Index::select(const kube::Labels& selector) {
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
  over_limit = over_limit || fewest.size() > most_candidates;
  Outlines matching;
  for (const WorkloadOutline* candidate : fewest.first(std::min(fewest.size(), most_candidates))) {
    if (kube::selects(selector, candidate->labels)) {
      matching.push_back(candidate);
    }
  }
  return matching;
}

// A StatefulSet labels each pod with its name, and a database labels its pods with their roles.
Workloads::Outlines Workloads::Index::suspect(kube::Labels selector) {
  if (const auto pod = selector.find("statefulset.kubernetes.io/pod-name"); pod != selector.end()) {
    Outlines named;
    const std::string_view name = std::string_view(pod->second).substr(0, pod->second.rfind('-'));
    for (auto [each, end] = by_name.equal_range(name); each != end; ++each) {
      if (each->second->object.kind == "StatefulSet") {
        named.push_back(each->second);
      }
    }
    return named;
  }
  std::erase_if(selector, [this](const auto& label) {
    const auto first = by_label.lower_bound({label.first, {}});
    return first == by_label.end() || first->first.first != label.first;
  });
  return select(selector);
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
  for (const WorkloadOutline& workload : inventory->workloads) {
    index.by_name.emplace(workload.object.name, &workload);
    for (const auto& [key, value] : workload.labels) {
      index.by_label[{key, value}].push_back(&workload);
    }
  }
  for (const kube::Service* service : services_[namespace_name]) {
    index.add(*service);
  }
  return index;
}

}  // namespace rouse::config
