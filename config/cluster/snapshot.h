#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/memory/shared_value.h"
#include "config/cluster/workloads/outline.h"
#include "config/model/slice_holders.h"
#include "kube/ingress_objects.h"

namespace rouse::config {

namespace gateway {
struct Objects;
}

using HostsByNamespace = std::map<std::string, std::set<std::string>>;
using Inventories = std::map<std::string, SharedValue<Inventory>, std::less<>>;

// The objects of the namespaces that are served, in any order.
struct Snapshot {
  std::vector<const kube::Ingress*> ingresses;  // Of every class.
  std::vector<const kube::Service*> services;
  std::vector<const kube::IngressClass*> classes;
  bool is_default_class = false;
  HostsByNamespace recorded;       // As in the HostRecord.
  std::set<std::string> unlisted;  // The namespaces whose Ingresses cannot be read.
  std::vector<const NamespaceOutline*> namespaces;
  // By namespace. Only of those in which rouse serves something, and once they have been listed.
  Inventories inventories;
  SliceHolders slice_holders;
  std::string home;  // The namespace that rouse runs in, if it runs in the cluster.
  const gateway::Objects* gateway_api = nullptr;  // Null if the cluster lacks those kinds.
};

}  // namespace rouse::config
