#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/cluster/problems.h"
#include "config/model/private_port.h"
#include "config/model/slice_holders.h"
#include "config/ports/steady_pods.h"
#include "config/ports/view.h"
#include "kube/cluster.h"
#include "kube/objects.h"

namespace rouse::config::ports {

// Watches Services, EndpointSlices and the slices' owner, and makes a View of them.
class Observer : NonCopyable {
 public:
  struct Findings {
    View view;
    SliceHolders holders;
    Problems problems;
  };

  // `on_change` must only schedule work.
  Observer(kube::Cluster& cluster, const Cluster& settings, std::string installation,
           std::function<void()> on_change);

  // Whether every watch has been listed or refused.
  [[nodiscard]] bool answered() const;
  // Whether none has fallen behind.
  [[nodiscard]] bool up_to_date() const;
  Findings observe(const std::vector<PrivatePort>& ports);

 private:
  using Slices = kube::Store<kube::EndpointSlice>;
  using Services = kube::Store<kube::Service>;

  struct Role {
    std::string name;
    std::string uid;
    bool terminating = false;

    static Role parse(const kube::Json& json);
    bool operator==(const Role&) const = default;
  };

  // One namespace, or all.
  struct Scope {
    Scope(Observer& observer, kube::Watches& watches, const std::string& name);

    Slices& slices;
    Services& services;
    Slices::Selection own_slices;
    Slices::Selection all_slices;
    Services::Selection all_services;
  };

  [[nodiscard]] std::vector<const kube::Watch*> watches() const;
  [[nodiscard]] Scope& scope_of(const std::string& namespace_name);
  const kube::Service* find_service(const ObjectName& name);
  View::Owner find_owner();
  void add_port(const PrivatePort& port, Findings& findings);
  bool can_serve(const kube::Service& service, Problems& problems) const;
  bool add_slice(const kube::EndpointSlice& slice, Findings& findings);
  bool has_steady_pod(const ObjectName& service);
  Instant mark_abandoned(View& view);
  Instant add_former_holders(SliceHolders& holders);

  Loop& loop_;
  Ip address_;
  std::string installation_;
  std::function<void()> on_change_;
  std::map<std::string, Scope> scopes_;
  std::string owner_name_;
  std::optional<kube::Store<Role>::Selection> owner_;
  bool told_of_owner_ = false;
  bool awaits_pods_ = false;  // Of a Service that has opted out.
  SteadyPods steady_pods_;
  std::map<ObjectName, Instant> unwanted_since_;
  std::map<std::string, Instant> held_until_;  // By uid.
  Timer timer_{loop_, on_change_};
};

}  // namespace rouse::config::ports
