#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "activator/callers/policy.h"
#include "base/net/address.h"
#include "kube/json.h"
#include "kube/labels.h"

// What is kept of a cluster's Nodes, Namespaces and NetworkPolicies.
namespace rouse::activator::callers {

// The addresses that nodes, and pods with `hostNetwork`, call from.
class NodeIndex {
 public:
  void put(const kube::Json& json);
  void erase(const kube::Json& json);

  [[nodiscard]] bool contains(const Ip& ip) const { return all_.contains(ip); }

 private:
  std::map<std::string, std::vector<Ip>> by_node_;
  std::multiset<Ip> all_;
};

class NamespaceIndex {
 public:
  void put(const kube::Json& json);
  void erase(const kube::Json& json);

  // Null if it is not known.
  [[nodiscard]] const kube::Labels* labels_of(const std::string& name) const;

 private:
  std::map<std::string, kube::Labels> labels_;
};

class PolicyIndex {
 public:
  struct OfNamespace {
    Policies policies;
    size_t terms = 0;
  };

  void put(const kube::Json& json);
  void erase(const kube::Json& json);

  [[nodiscard]] const OfNamespace& in(const std::string& namespace_name) const;

 private:
  std::map<std::string, OfNamespace> by_namespace_;
};

}  // namespace rouse::activator::callers
