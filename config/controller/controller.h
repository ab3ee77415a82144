#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "base/event/deferred_trim.h"
#include "config/cluster/secrets/secret_cache.h"
#include "config/controller/ingress_watch.h"
#include "config/controller/inventory_watch.h"
#include "config/controller/namespace_watch.h"
#include "config/controller/problem_reporter.h"
#include "config/controller/round_pacer.h"
#include "config/controller/translator.h"
#include "config/model/fwd.h"
#include "config/model/slice_holders.h"
#include "kube/cluster.h"

namespace rouse::config {

class GatewayWatch;

// Watches a cluster's objects, and tells what to serve whenever that changes. It lives on the
// control loop. While the API server is away, what it last saw stays.
class Controller : NonCopyable {
 public:
  // What `on_change` is given stays valid until its next call.
  Controller(kube::Cluster& cluster, const Config& config, const Defaults& defaults,
             SecretReaders readers, std::function<void(const Routing&)> on_change);
  ~Controller();

  // With the same classes and namespaces. It tells at once of what that changes.
  void configure(const Config& config, const Defaults& defaults);

  // Whether it has told of all that the first lists held, Secrets too. It stays so.
  [[nodiscard]] bool synced() const { return synced_; }
  // Only the leader among peers writes Events, status, the record of hosts and Gateways' Services.
  void set_leading(bool leading);
  // With `cluster.advertise` it tells of nothing before this, or it could take over a Service that
  // another installation serves.
  void set_slice_holders(SliceHolders holders);

 private:
  // The Services of one namespace, or of all.
  struct Scope {
    Scope(Controller& controller, std::string name);

    std::string namespace_name;
    kube::Store<kube::Service>::Selection services;
    std::string refusal;  // As last logged.
  };

  void watch_namespaces(bool for_environments);
  void note_change();
  void refresh();
  std::optional<Routing> run_round();
  void publish(Routing routing);
  std::optional<Snapshot> take_snapshot();

  kube::Cluster& cluster_;
  std::set<std::string> scope_names_;
  std::string home_;
  std::function<void(const Routing&)> on_change_;
  Translator translator_;
  std::optional<SliceHolders> slice_holders_;

  Timer timer_;
  RoundPacer pacer_;
  DeferredTrim trim_;
  std::list<Scope> scopes_;
  std::optional<IngressWatch> ingresses_;
  std::unique_ptr<GatewayWatch> gateways_;
  std::optional<NamespaceWatch> namespaces_;
  bool has_environments_ = false;
  InventoryWatch inventories_;
  SecretCache secrets_;
  ProblemReporter reporter_;

  std::optional<Routing> routing_;
  bool leading_ = false;
  bool synced_ = false;
};

}  // namespace rouse::config
