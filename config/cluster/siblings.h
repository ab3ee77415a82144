#pragma once

#include <set>
#include <string_view>
#include <utility>

#include "config/cluster/snapshot.h"
#include "config/model/cluster.h"

namespace rouse::config {

// What other installations of rouse serve in the same cluster. This one does not see their
// requests, and so cannot tell when such a workload is idle. It lives for one round.
class Siblings {
 public:
  Siblings(const Snapshot& snapshot, const Cluster& settings);

  // For one that another installation's Gateway leads to.
  void add(const kube::Service& service) {
    services_.emplace(service.namespace_name, service.name);
  }

  [[nodiscard]] bool serve(const kube::Service& service) const;
  [[nodiscard]] bool serve_in(std::string_view namespace_name) const;
  // Also counts an Ingress whose class has no object, and so may be of any controller.
  [[nodiscard]] bool may_serve_in(std::string_view namespace_name) const;

 private:
  void add_backends(const kube::Ingress& ingress);

  std::set<std::pair<std::string_view, std::string_view>> services_;  // By namespace and name.
  std::set<std::string_view> doubtful_namespaces_;
};

}  // namespace rouse::config
