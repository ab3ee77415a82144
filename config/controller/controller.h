#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "config/cluster/secrets/secret_cache.h"
#include "config/controller/translator.h"
#include "config/ingress/hosts/host_record.h"
#include "config/ingress/status.h"
#include "config/model/cluster.h"
#include "config/model/fwd.h"
#include "kube/cluster.h"

namespace rouse::config {

// Watches a cluster's Ingresses, and tells what to route whenever that changes. It lives on the
// control loop. While the API server is away, what it last saw stays.
class Controller : NonCopyable {
 public:
  Controller(kube::Cluster& cluster, const Config& config, const Defaults& defaults,
             SecretReaders readers, std::function<void(const Routing&)> on_change);

  // With the same class and namespaces. It tells at once of what that changes.
  void configure(const Config& config, const Defaults& defaults);

  // Whether it has told of all that the first lists held, Secrets too. It stays so.
  [[nodiscard]] bool synced() const { return synced_; }
  // Only the leader among peers writes Events, status and the record of hosts.
  void set_leading(bool leading);

 private:
  template <typename Object>
  using Selection = typename kube::Store<Object>::Selection;

  // One namespace, or all.
  struct Scope {
    Scope(Controller& controller, std::string name);

    std::string namespace_name;
    Selection<kube::Ingress> ingresses;
    Selection<kube::Service> services;
    std::string refusal;  // As last logged.
  };

  void watch_own_service();
  void note_change();
  void refresh();
  std::optional<Snapshot> take_snapshot();
  bool is_default_class();
  void report(Problems problems);
  void record_owners(ingress::HostsByNamespace owners);
  std::optional<std::vector<std::string>> own_addresses();

  kube::Cluster& cluster_;
  Cluster settings_;
  std::function<void(const Routing&)> on_change_;
  Translator translator_;

  Timer timer_;
  Instant rested_at_;
  std::list<Scope> scopes_;
  Selection<kube::IngressClass> class_;
  std::optional<Selection<kube::Service>> own_service_;
  ingress::HostRecord record_;
  SecretCache secrets_;
  ingress::StatusWriter status_;

  std::optional<Routing> routing_;
  Problems logged_;
  Problems recorded_;
  std::string class_refusal_;  // As last logged, like the next two.
  std::string record_refusal_;
  std::string lack_of_address_;
  bool leading_ = false;
  bool synced_ = false;
};

}  // namespace rouse::config
