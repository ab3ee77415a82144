#pragma once

#include <functional>
#include <list>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "config/cluster/snapshot.h"
#include "config/cluster/translation.h"
#include "config/ingress/hosts/host_record.h"
#include "config/ingress/status.h"
#include "config/model/cluster.h"
#include "kube/cluster.h"

namespace rouse::config {

// Follows Ingresses, their classes and the record of hosts, and writes back the record and the
// Ingresses' status.
class IngressWatch : NonCopyable {
 public:
  // `settings` has an ingress_class. An empty scope is every namespace. `on_change` must only
  // schedule work.
  IngressWatch(kube::Cluster& cluster, const Cluster& settings, const std::set<std::string>& scopes,
               std::function<void()> on_change);

  // With the same class and namespaces.
  void configure(const Cluster& settings);

  // Adds its part. False until every watch has listed or been refused.
  bool fill(Snapshot& snapshot);
  // Only for the leader among peers.
  void write(const Snapshot& snapshot, const Translation& translation);
  void stop_writing();

 private:
  template <typename Object>
  using Selection = kube::Store<Object>::Selection;

  struct Scope {
    Scope(IngressWatch& owner, std::string name);

    std::string namespace_name;
    Selection<kube::Ingress> ingresses;
    std::string refusal;  // As last logged.
  };

  void watch_own_service();
  void find_own_addresses();

  kube::Cluster& cluster_;
  Cluster settings_;
  std::function<void()> on_change_;
  std::list<Scope> scopes_;
  Selection<kube::IngressClass> classes_;
  std::optional<Selection<kube::Service>> own_service_;
  // Unset if they are not known. A load balancer that is pending is known to have none.
  std::optional<std::vector<std::string>> own_addresses_;
  ingress::HostRecord record_;
  ingress::StatusWriter status_;

  std::string class_refusal_;  // As last logged, like the next two.
  std::string record_refusal_;
  std::string lack_of_address_;
};

}  // namespace rouse::config
