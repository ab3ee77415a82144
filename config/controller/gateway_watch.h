#pragma once

#include <functional>
#include <list>
#include <map>
#include <set>
#include <string>

#include "config/cluster/snapshot.h"
#include "config/controller/namespace_watch.h"
#include "config/gateway/objects/objects.h"
#include "config/gateway/report_writer.h"
#include "kube/cluster.h"
#include "kube/definition.h"

namespace rouse::config {

// Follows those kinds of Gateway API that the cluster has, and writes back their status and the
// Gateways' Services. In a cluster without GatewayClass, it only watches for that kind to come.
class GatewayWatch : NonCopyable {
 public:
  // An empty scope is every namespace. `on_change` must only schedule work.
  GatewayWatch(kube::Cluster& cluster, const std::set<std::string>& scopes,
               std::function<void()> on_change);
  ~GatewayWatch();

  // Adds its part, which is valid until the next call. False until every watch has listed or been
  // refused.
  bool fill(Snapshot& snapshot, const NamespaceWatch& namespaces);
  // Only for the leader among peers.
  void write(const gateway::Report& report) { writer_.carry_out(report); }
  void stop_writing() { writer_.stop(); }

 private:
  struct Scope;

  bool follow_definitions();
  [[nodiscard]] bool is_installed() const;
  [[nodiscard]] std::string version_of(gateway::Kind kind) const;

  kube::Client& client_;
  std::function<void()> on_change_;
  std::map<gateway::Kind, kube::DefinitionWatch> definitions_;
  std::string refusal_;      // As last logged.
  std::list<Scope> scopes_;  // The first has the classes.
  gateway::Objects objects_;
  bool serving_ = false;
  gateway::ReportWriter writer_;
};

}  // namespace rouse::config
