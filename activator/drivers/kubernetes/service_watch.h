#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "activator/drivers/kubernetes/watch_health.h"
#include "activator/drivers/kubernetes/workload_name.h"
#include "activator/drivers/kubernetes/workload_watch.h"
#include "config/model/driver.h"
#include "kube/objects.h"
#include "kube/watches.h"

namespace rouse::activator {

// What the watches show of a Service. It is valid until the loop next runs.
struct ServiceView {
  const kube::Service* service = nullptr;
  const kube::Port* port = nullptr;
  bool needs_no_service = false;  // There is none, and the workload's own pods stand for it.
  std::vector<const kube::EndpointSlice*> slices;  // Without rouse's own.
  bool lists_rouse = false;                        // It has such a slice.
  std::vector<const kube::Pod*> pods;

  const kube::Workload* workload = nullptr;
  WorkloadName workload_name;
  kube::Resource watched_resource;  // The workload's kind as the settings spell it.

  WatchHealth health;
  // What someone must put right.
  std::string service_problem;
  std::string workload_problem;
  bool lacks_room = false;  // For its kind of workload, and no news will tell when that ends.
  bool leads_to_argo_template = false;

  [[nodiscard]] std::string port_name() const { return port != nullptr ? port->name : ""; }
};

// Finds the objects that a service's `kubernetes` settings stand for, and watches them.
class ServiceWatch : NonCopyable {
 public:
  // `on_change` must only schedule work.
  ServiceWatch(kube::Watches& watches, config::Kubernetes settings,
               std::function<void()> on_change);

  ServiceView observe();
  [[nodiscard]] const config::Kubernetes& settings() const { return settings_; }

 private:
  template <typename Object>
  using Selection = kube::Store<Object>::Selection;

  void select(const kube::Labels& selector);
  void select_workloads();
  std::string find_port(ServiceView& view) const;
  std::string find_workload(ServiceView& view) const;
  void add_own_pods(ServiceView& view);
  void reject_argo_template(ServiceView& view);
  [[nodiscard]] std::string service_title() const;

  kube::Watches& watches_;
  config::Kubernetes settings_;
  std::function<void()> on_change_;
  Selection<kube::Service> service_;
  Selection<kube::EndpointSlice> slices_;
  std::optional<Selection<kube::Pod>> pods_;
  std::list<Selection<kube::Workload>> workloads_;  // One for each kind that it could be.
  std::unique_ptr<WorkloadWatch> own_pods_;         // While it does without a Service.
  std::string argo_template_;                       // The uid of a Deployment.
};

}  // namespace rouse::activator
