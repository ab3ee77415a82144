#pragma once

#include <optional>
#include <set>
#include <string>

#include "config/cluster/problems.h"
#include "config/cluster/secrets/secret_state.h"
#include "config/cluster/services/readings.h"
#include "config/cluster/services/services.h"
#include "config/cluster/snapshot.h"
#include "config/cluster/translation.h"
#include "config/gateway/source.h"
#include "config/ingress/source.h"
#include "config/model/cluster.h"
#include "config/model/fwd.h"
#include "config/read/defaults.h"

namespace rouse::config {

// Turns a cluster's objects into routes, services, private ports and certificates. It does no input
// or output, and of earlier snapshots it remembers only who had which host, and which
// certificates a Gateway had.
class Translator {
 public:
  Translator(const Config& config, const Defaults& defaults);

  // With the same class. Namespaces keep the hosts that the file does not take.
  void configure(const Config& config, const Defaults& defaults);

  // Those whose inventories a translation wants. Their services would watch the workloads anyway.
  [[nodiscard]] std::set<std::string> namespaces_in_use(const Snapshot& snapshot) const;

  // It adds to `problems`, and returns them in the translation.
  Translation translate(const Snapshot& snapshot, const SecretStates& secrets,
                        Problems problems = {});
  // Of the Ingresses of the last translation. There must be an ingress_class.
  [[nodiscard]] const ingress::nginx::Profiles& profiles() const { return ingresses_->profiles(); }
  // Of the last translation. There must be a gateway_controller.
  [[nodiscard]] const gateway::Report& gateway_report() const { return gateways_->report(); }

 private:
  Cluster settings_;
  Readings readings_;
  ServiceMaker service_maker_;
  std::optional<ingress::IngressSource> ingresses_;
  std::optional<gateway::GatewaySource> gateways_;
};

}  // namespace rouse::config
