#include "activator/callers/callers.h"

#include <algorithm>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "activator/callers/callee_watch.h"
#include "activator/callers/caller_reporter.h"
#include "activator/callers/feed.h"
#include "activator/callers/own_address_watch.h"
#include "activator/drivers/kubernetes/jobs.h"
#include "config/model/cluster.h"
#include "config/model/route_options.h"
#include "config/model/service.h"
#include "config/route_set.h"
#include "kube/cluster.h"

namespace rouse::activator {
namespace callers {
namespace {

const config::Service* service_named(const config::RouteSet& routes, const std::string& name) {
  const auto found = std::ranges::lower_bound(routes.services, name, {}, &config::Service::name);
  return found != routes.services.end() && (*found)->name == name ? found->get() : nullptr;
}

bool is_in_environment(const config::Service* service) {
  return service != nullptr && service->tenancy && !service->tenancy->environment.empty();
}

// By private port: the port of its own Service, and then those of its split and mirror.
std::map<std::string, std::vector<config::Kubernetes>> destinations_in(
    const config::RouteSet& routes) {
  std::map<std::string, std::vector<config::Kubernetes>> destinations;
  const auto add = [&](const std::string& port, const std::string& name) {
    if (const config::Service* service = service_named(routes, name)) {
      destinations[port].push_back(std::get<config::Kubernetes>(service->driver));
    }
  };
  for (const config::PrivatePort& port : routes.private_ports) {
    add(port.name, port.target);
  }
  for (const config::RouteEntry& entry : routes.routes) {
    const config::RouteOptions& options = *entry.route.options;
    if (!destinations.contains(entry.scope)) {
      continue;
    }
    if (options.split) {
      for (const auto& [name, weight] : options.split->weights) {
        add(entry.scope, name);
      }
    }
    if (options.mirror) {
      add(entry.scope, options.mirror->service);
    }
  }
  return destinations;
}

class ClusterCallers final : public Callers {
 public:
  ClusterCallers(kube::Cluster& cluster, const config::Cluster& settings, Callbacks callbacks)
      : cluster_(cluster),
        own_addresses_(cluster, settings, settings.advertise.value_or(Ip()), *directory_),
        reporter_(cluster, *directory_, settings.advertise.value_or(Ip()), std::move(callbacks)),
        pods_(cluster.client,
              {.version = "v1",
               .plural = "pods",
               .fields = "status.phase!=Succeeded,status.phase!=Failed"},
              *directory_, &Directory::pods, review_),
        nodes_(cluster.client, {.version = "v1", .plural = "nodes"}, *directory_, &Directory::nodes,
               review_),
        namespaces_(cluster.client, kube::resources::namespaces, *directory_,
                    &Directory::namespaces, review_),
        policies_(cluster.client,
                  {.group = "networking.k8s.io", .version = "v1", .plural = "networkpolicies"},
                  *directory_, &Directory::policies, review_) {}

  void configure(const config::RouteSet& routes) override {
    std::map<std::string, Port> before = std::exchange(ports_, {});
    for (auto& [name, destinations] : destinations_in(routes)) {
      const auto old = before.find(name);
      if (old != before.end() && old->second.destinations == destinations) {
        ports_.insert(before.extract(old));
      } else {
        add_port(name, std::move(destinations));
      }
    }
    for (const auto& [name, port] : before) {
      changed_ports_.insert(name);
    }
    std::vector<config::PrivatePort> intercepted = routes.private_ports;
    std::erase_if(intercepted, [](const config::PrivatePort& port) {
      return port.traffic == config::PrivatePort::Traffic::gateway;
    });
    std::map<std::string, bool> is_environment;  // By namespace.
    for (const config::PrivatePort& port : intercepted) {
      is_environment[port.service.namespace_name] |=
          is_in_environment(service_named(routes, port.target));
    }
    if (left_out_ != routes.left_out) {
      left_out_ = routes.left_out;
      for (const auto& [name, watched] : members_) {
        changed_members_.insert(name);
      }
    }
    watch_members(is_environment);
    reporter_.configure(intercepted);
    sync();
  }

  [[nodiscard]] std::shared_ptr<CallerCheck> check() const override { return directory_; }
  [[nodiscard]] bool synced() const override { return !directory_->read().pending(); }

 private:
  struct Port {
    std::vector<config::Kubernetes> destinations;
    std::list<CalleeWatch> watches;  // One for each.

    // Unset while any is not known.
    std::optional<Callee> observe() {
      std::optional<Callee> callee;
      for (CalleeWatch& watch : watches) {
        std::optional<Callee> found = watch.observe();
        if (!found) {
          return std::nullopt;
        }
        if (callee) {
          callee->shares.push_back(*std::move(found));
        } else {
          callee = std::move(found);
        }
      }
      return callee;
    }
  };

  // Any namespace may become an environment, while its pods keep their connections.
  struct Members {
    std::unique_ptr<WorkloadSelection> workloads;
    std::unique_ptr<JobControl> jobs;  // Only in an environment, for lack of the right elsewhere.
  };

  std::function<void()> marking(std::set<std::string>& changed, const std::string& name) {
    changed.insert(name);
    return [this, &changed, name] {
      changed.insert(name);
      sync_timer_.start_soon();
    };
  }

  void add_port(const std::string& name, std::vector<config::Kubernetes> destinations) {
    Port& port = ports_[name];
    port.destinations = std::move(destinations);
    for (const config::Kubernetes& destination : port.destinations) {
      port.watches.emplace_back(cluster_.watches, destination, marking(changed_ports_, name));
    }
  }

  void watch_members(const std::map<std::string, bool>& is_environment) {
    std::erase_if(members_, [&](const auto& entry) {
      if (is_environment.contains(entry.first)) {
        return false;
      }
      changed_members_.insert(entry.first);
      return true;
    });
    for (const auto& [name, has_jobs] : is_environment) {
      auto& [workloads, jobs] = members_[name];
      if (!workloads) {
        workloads = std::make_unique<WorkloadSelection>(cluster_.watches, name, kube::everything(),
                                                        marking(changed_members_, name));
      }
      if (!has_jobs) {
        jobs.reset();
      } else if (!jobs) {
        jobs = open_jobs(cluster_, cluster_.client.loop(), name);
        jobs->on_change(marking(changed_members_, name));
      }
    }
  }

  void sync() {
    for (const std::string& name : std::exchange(changed_members_, {})) {
      sync_members(name);
    }
    for (const std::string& name : std::exchange(changed_ports_, {})) {
      sync_port(name);
    }
    reporter_.review_soon();
  }

  void sync_members(const std::string& name) {
    const auto watched = members_.find(name);
    if (watched == members_.end()) {
      directory_->change([&](Directory& directory) { directory.members.erase(name); });
      return;
    }
    std::set<std::string> members = watched->second.workloads->members();
    std::erase_if(members,
                  [&](const std::string& each) { return left_out_.contains(name + "/" + each); });
    if (const auto& jobs = watched->second.jobs) {
      for (const std::string& job : jobs->observed().running) {
        members.insert("Job/" + job);
      }
    }
    directory_->change([&](Directory& directory) { directory.members[name].swap(members); });
  }

  void sync_port(const std::string& name) {
    const auto port = ports_.find(name);
    std::optional<Callee> callee = port == ports_.end() ? std::nullopt : port->second.observe();
    directory_->change([&](Directory& directory) {
      if (callee) {
        directory.callees[name] = *std::move(callee);
      } else {
        directory.callees.erase(name);
      }
    });
  }

  kube::Cluster& cluster_;
  std::shared_ptr<SharedDirectory> directory_ = std::make_shared<SharedDirectory>();
  OwnAddressWatch own_addresses_;
  CallerReporter reporter_;
  std::function<void()> review_ = [this] { reporter_.review_soon(); };
  Feed<PodIndex> pods_;
  Feed<NodeIndex> nodes_;
  Feed<NamespaceIndex> namespaces_;
  Feed<PolicyIndex> policies_;
  Timer sync_timer_{cluster_.client.loop(), [this] { sync(); }};
  std::set<std::string> changed_ports_;
  std::set<std::string> changed_members_;
  std::map<std::string, Port> ports_;
  std::map<std::string, Members> members_;  // By namespace.
  std::set<std::string> left_out_;          // As in RouteSet.
};

}  // namespace
}  // namespace callers

std::unique_ptr<Callers> Callers::open(kube::Cluster& cluster, const config::Cluster& settings,
                                       Callbacks callbacks) {
  return std::make_unique<callers::ClusterCallers>(cluster, settings, std::move(callbacks));
}

}  // namespace rouse::activator
