#pragma once

#include <memory>
#include <set>
#include <string>

#include "config/cluster/round.h"
#include "config/cluster/snapshot.h"
#include "config/cluster/translation.h"
#include "config/gateway/report.h"
#include "config/model/cluster.h"

namespace rouse::config::gateway {

// Gateway API's part of a translation: ports, routes, and what is to be written to the cluster.
class GatewaySource {
 public:
  // `settings` has a gateway_controller.
  explicit GatewaySource(const Cluster& settings);
  GatewaySource(GatewaySource&& other) noexcept;
  GatewaySource& operator=(GatewaySource&& other) noexcept;
  ~GatewaySource();

  // Those with a Service that one of its routes may lead to.
  [[nodiscard]] std::set<std::string> namespaces_in_use(const Snapshot& snapshot) const;
  // Adds the Services that the Gateways of other installations of rouse lead to.
  void add_siblings(const Snapshot& snapshot, const Targeter& targeter, Siblings& siblings) const;

  // Each round calls these two, and makes the targets' services in between.
  void plan(const Snapshot& snapshot, const Round& round, const SecretStates& secrets,
            Translation& translation);
  void finish();

  // Of the last round.
  [[nodiscard]] const Report& report() const { return report_; }

 private:
  struct Caches;
  class Pass;

  std::string controller_;
  Cluster::ServiceType service_type_;
  std::unique_ptr<Caches> caches_;
  std::unique_ptr<Pass> pass_;  // From plan() to finish().
  Report report_;
};

}  // namespace rouse::config::gateway
