#pragma once

#include <string>

#include "config/cluster/round.h"
#include "config/cluster/routes/option_cache.h"
#include "config/cluster/snapshot.h"
#include "config/cluster/translation.h"
#include "config/ingress/grants/route_granter.h"
#include "config/ingress/hosts/hosts.h"
#include "config/ingress/routes/route_maker.h"
#include "config/model/fwd.h"

namespace rouse::config::ingress {

// The Ingresses' part of a translation: hosts, routes and certificates.
class IngressSource {
 public:
  // Routes whose targets have no settings yet.
  struct Plan {
    Grants grants;
    RouteMaker maker;
  };

  // `config` has an ingress_class.
  explicit IngressSource(const Config& config);

  // Namespaces keep the hosts that they had in `earlier`, unless the file takes them.
  void inherit_hosts(IngressSource& earlier, const Config& config);

  [[nodiscard]] bool serves(const kube::Ingress& ingress, const Snapshot& snapshot) const;

  // Each round calls these two, and makes the targets' services in between.
  Plan plan(const Snapshot& snapshot, const Round& round, Translation& translation);
  void finish(const Plan& made, const SecretStates& secrets, Translation& translation);

  // Of the Ingresses of the last round.
  [[nodiscard]] const nginx::Profiles& profiles() const { return granter_.profiles(); }

 private:
  void assign_hosts(const Snapshot& snapshot, Translation& translation);

  std::string class_name_;
  bool serves_tls_;
  RouteGranter granter_;
  Hosts hosts_;
  OptionCache options_;
};

}  // namespace rouse::config::ingress
