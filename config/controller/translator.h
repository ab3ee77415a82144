#pragma once

#include <set>
#include <string>
#include <vector>

#include "config/cluster/problems.h"
#include "config/cluster/routing.h"
#include "config/cluster/secrets/secret_state.h"
#include "config/cluster/services/readings.h"
#include "config/cluster/services/services.h"
#include "config/cluster/services/targets.h"
#include "config/cluster/standing.h"
#include "config/ingress/certificates.h"
#include "config/ingress/grants/route_granter.h"
#include "config/ingress/hosts/hosts.h"
#include "config/model/cluster.h"
#include "config/model/fwd.h"
#include "config/model/route.h"
#include "config/read/defaults.h"

namespace rouse::config {

// The objects of the namespaces that are served, in any order.
struct Snapshot {
  std::vector<const kube::Ingress*> ingresses;  // Of every class.
  std::vector<const kube::Service*> services;
  bool is_default_class = false;
  ingress::HostsByNamespace recorded;  // As in the HostRecord.
  std::set<std::string> unlisted;      // The namespaces whose Ingresses cannot be read.
};

struct Translation {
  Routing routing;
  Problems problems;
  std::vector<const kube::Ingress*> ingresses;  // Those of rouse's class, the oldest first.
  Standings standings;                          // Of the same.
  std::set<SecretUse> secrets;                  // Those that they need.
  std::set<MissingPort> missing_ports;
  ingress::HostsByNamespace owners;  // What the HostRecord should say.
};

// Turns a cluster's objects into routes, services and certificates. It does no input or output,
// and of earlier snapshots it remembers only who had which host.
class Translator {
 public:
  // `config` has an ingress_class.
  Translator(const Config& config, const Defaults& defaults);

  // With the same class. Namespaces keep the hosts that the file does not take.
  void configure(const Config& config, const Defaults& defaults);

  // It adds to `problems`, and returns them in the translation.
  Translation translate(const Snapshot& snapshot, const SecretStates& secrets,
                        Problems problems = {});
  // Of the Ingresses of the last translation.
  [[nodiscard]] const ingress::nginx::Profiles& profiles() const { return granter_.profiles(); }

 private:
  void assign_hosts(const Snapshot& snapshot, Translation& translation);
  void make_routes(const Snapshot& snapshot, const SecretStates& secrets, Translation& translation);

  std::string class_name_;
  bool serves_tls_;
  ingress::RouteGranter granter_;
  ingress::Hosts hosts_;
  Readings readings_;
  ServiceMaker service_maker_;
};

}  // namespace rouse::config
