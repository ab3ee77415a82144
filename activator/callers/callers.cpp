#include "activator/callers/callers.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "activator/callers/callee_watch.h"
#include "activator/callers/caller_reporter.h"
#include "activator/callers/feed.h"
#include "config/model/cluster.h"
#include "config/model/service.h"
#include "config/route_set.h"
#include "kube/cluster.h"

namespace rouse::activator {
namespace callers {
namespace {

bool is_in_environment(const config::RouteSet& routes, const std::string& service) {
  const auto found = std::ranges::lower_bound(routes.services, service, {}, &config::Service::name);
  return found != routes.services.end() && (*found)->name == service && (*found)->tenancy &&
         !(*found)->tenancy->environment.empty();
}

class ClusterCallers final : public Callers {
 public:
  ClusterCallers(kube::Cluster& cluster, const config::Cluster& settings, Callbacks callbacks)
      : cluster_(cluster),
        advertise_(*settings.advertise),
        reporter_(cluster, *directory_, advertise_, std::move(callbacks)),
        pods_(cluster.client,
              {.version = "v1",
               .plural = "pods",
               .fields = "status.phase!=Succeeded,status.phase!=Failed"},
              *directory_, &Directory::pods, review_),
        nodes_(cluster.client, {.version = "v1", .plural = "nodes"}, *directory_, &Directory::nodes,
               review_),
        namespaces_(cluster.client, {.version = "v1", .plural = "namespaces"}, *directory_,
                    &Directory::namespaces, review_),
        policies_(cluster.client,
                  {.group = "networking.k8s.io", .version = "v1", .plural = "networkpolicies"},
                  *directory_, &Directory::policies, review_) {
    if (settings.peers) {
      const auto& [namespace_name, name] = settings.peers->service;
      peers_.emplace(cluster.watches.store<kube::EndpointSlice>(kube::resources::endpoint_slices,
                                                                namespace_name),
                     namespace_name, kube::Labels{{kube::EndpointSlice::service_label, name}},
                     [this] { sync_timer_.start_soon(); });
    }
  }

  void configure(const config::RouteSet& routes) override {
    std::map<std::string, Port> before = std::exchange(ports_, {});
    std::set<std::string> in_use;
    for (const config::PrivatePort& port : routes.private_ports) {
      const bool in_environment = is_in_environment(routes, port.target);
      const auto old = before.find(port.name);
      if (old != before.end() && old->second.settings == port &&
          old->second.in_environment == in_environment) {
        ports_.insert(before.extract(old));
      } else {
        add_port(port, in_environment);
      }
      if (in_environment) {
        in_use.insert(port.service.namespace_name);
      }
    }
    for (const auto& [name, port] : before) {
      changed_ports_.insert(name);
    }
    watch_environments(in_use);
    reporter_.configure(routes.private_ports);
    sync();
  }

  [[nodiscard]] std::shared_ptr<CallerCheck> check() const override { return directory_; }
  [[nodiscard]] bool synced() const override { return !directory_->read().pending(); }

 private:
  struct Port {
    config::PrivatePort settings;
    bool in_environment = false;
    std::unique_ptr<CalleeWatch> watch;
  };

  std::function<void()> marking(std::set<std::string>& changed, const std::string& name) {
    changed.insert(name);
    return [this, &changed, name] {
      changed.insert(name);
      sync_timer_.start_soon();
    };
  }

  void add_port(const config::PrivatePort& port, bool in_environment) {
    ports_[port.name] = {.settings = port,
                         .in_environment = in_environment,
                         .watch = std::make_unique<CalleeWatch>(
                             cluster_.watches, port, marking(changed_ports_, port.name))};
  }

  void watch_environments(const std::set<std::string>& in_use) {
    std::erase_if(environments_, [&](const auto& entry) {
      if (in_use.contains(entry.first)) {
        return false;
      }
      changed_environments_.insert(entry.first);
      return true;
    });
    for (const std::string& name : in_use) {
      if (!environments_.contains(name)) {
        environments_.try_emplace(name, cluster_.watches, name, kube::everything(),
                                  marking(changed_environments_, name));
      }
    }
  }

  void sync() {
    sync_own_addresses();
    for (const std::string& name : std::exchange(changed_environments_, {})) {
      sync_environment(name);
    }
    for (const std::string& name : std::exchange(changed_ports_, {})) {
      sync_port(name);
    }
    reporter_.review_soon();
  }

  void sync_own_addresses() {
    std::set<Ip> addresses{advertise_};
    if (peers_) {
      for (const kube::EndpointSlice* slice : peers_->objects()) {
        for (const kube::EndpointSlice::Endpoint& endpoint : slice->endpoints) {
          addresses.insert(endpoint.ip);
        }
      }
    }
    directory_->change([&](Directory& directory) { directory.own_addresses.swap(addresses); });
  }

  void sync_environment(const std::string& name) {
    const auto watched = environments_.find(name);
    if (watched == environments_.end()) {
      directory_->change([&](Directory& directory) { directory.members.erase(name); });
      return;
    }
    std::set<std::string> members = watched->second.members();
    directory_->change([&](Directory& directory) { directory.members[name].swap(members); });
  }

  void sync_port(const std::string& name) {
    const auto port = ports_.find(name);
    std::optional<Callee> callee =
        port == ports_.end() ? std::nullopt : port->second.watch->observe();
    directory_->change([&](Directory& directory) {
      if (callee) {
        callee->in_environment = port->second.in_environment;
        directory.callees[name] = *std::move(callee);
      } else {
        directory.callees.erase(name);
      }
    });
  }

  kube::Cluster& cluster_;
  Ip advertise_;
  std::shared_ptr<SharedDirectory> directory_ = std::make_shared<SharedDirectory>();
  CallerReporter reporter_;
  std::function<void()> review_ = [this] { reporter_.review_soon(); };
  Feed<PodIndex> pods_;
  Feed<NodeIndex> nodes_;
  Feed<NamespaceIndex> namespaces_;
  Feed<PolicyIndex> policies_;
  Timer sync_timer_{cluster_.client.loop(), [this] { sync(); }};
  std::set<std::string> changed_ports_;
  std::set<std::string> changed_environments_;
  std::optional<kube::Store<kube::EndpointSlice>::Selection> peers_;
  std::map<std::string, Port> ports_;
  std::map<std::string, WorkloadSelection> environments_;  // By namespace.
};

}  // namespace
}  // namespace callers

std::unique_ptr<Callers> Callers::open(kube::Cluster& cluster, const config::Cluster& settings,
                                       Callbacks callbacks) {
  return std::make_unique<callers::ClusterCallers>(cluster, settings, std::move(callbacks));
}

}  // namespace rouse::activator
