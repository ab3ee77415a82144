#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#include "config/cluster/annotations.h"
#include "config/cluster/intercept/port_kind.h"
#include "config/cluster/route_owner.h"
#include "config/cluster/services/readings.h"
#include "config/cluster/standing.h"
#include "config/cluster/workloads/outline.h"
#include "kube/ingress_objects.h"

namespace rouse::config {

inline constexpr size_t most_services_of_a_namespace = 2000;

bool is_older(const kube::Ingress* a, const kube::Ingress* b);

// A port of a Service, or a workload by itself, that is to be a service.
struct Target {
  // What routes send to it. With `none` they only name it, and answer by themselves. `tunnels`
  // carry the client's TLS, and `connections` anything.
  enum class Traffic : uint8_t { none, challenges, connections, tunnels, requests };

  // An object that routes to it, and so whose annotations apply.
  struct Source {
    RouteOwner object;
    const std::vector<Annotation>* translated;  // From ingress-nginx's, or from the object's kind.
    bool ignores_translation =
        false;  // It asks ingress-nginx for passthrough, which voids the rest.
  };

  // Those inside the cluster, if the Service is intercepted.
  struct Callers {
    Tenancy::Interception interception;
    PortKind port_kind;
    // The Service's annotations on HTTP and TLS are about another of its ports.
    bool at_side_port = false;
    bool send_requests = false;  // Otherwise they get tunnels.
    SharedValue<RouteOptions> tunnel_guards;
  };

  std::string name;  // Of the service.
  const kube::Service* service = nullptr;
  const WorkloadOutline* workload = nullptr;  // In place of a Service.
  uint16_t port = 0;
  std::vector<Source> sources;  // The oldest first.
  std::set<Traffic> traffic;
  Standing standing = Standing::served;  // Of its routes, as far as its own Secret decides.
  std::optional<Callers> callers;
  const BackendTls* tls_by_policy = nullptr;  // It wins over annotations.

  void add_source(const Source& source);
  [[nodiscard]] const std::string& namespace_name() const;
  [[nodiscard]] Baseline baseline() const;
  // The object that has the annotation under `section` which is in force.
  [[nodiscard]] kube::Reference owner_of(std::string_view section) const;
};

// A port that something names and the cluster lacks.
struct MissingPort {
  std::string namespace_name;
  std::string service;
  std::string port;  // A name or a number, or empty for any.

  auto operator<=>(const MissingPort&) const = default;
};

// Finds the ports of Services and the workloads that routes lead to, or that others need.
class Targeter {
 public:
  // Or what is wrong with the Service: "does not exist".
  using Found = std::variant<Target*, std::string>;

  explicit Targeter(const std::vector<const kube::Service*>& services);

  // The oldest Ingress should ask first, since there are limits.
  Found add_backend(const kube::Ingress& ingress, const kube::Ingress::Backend& backend);
  // `need` is [NAMESPACE/]SERVICE[:PORT]. Without a port it is the Service's first.
  Found add_need(const Target& dependant, std::string_view need);
  // The same for one that takes requests in place of `main`. Without a port it is the one that has
  // the number of main's, if there is such.
  Found add_alternative(const Target& main, std::string_view name);
  // Null if there is none. It adds no target.
  [[nodiscard]] const kube::Service* service_named(std::string_view namespace_name,
                                                   std::string_view name) const;
  Found add_port(const kube::Service& service, const kube::Port& port);
  Found add_workload(const WorkloadOutline& workload);

  // In the order in which they were found. Each stays where it is.
  [[nodiscard]] const std::vector<Target*>& targets() const { return in_order_; }
  [[nodiscard]] bool has_any_in(std::string_view namespace_name) const {
    return counts_.contains(namespace_name);
  }
  [[nodiscard]] const std::set<MissingPort>& missing() const { return missing_; }

 private:
  using Name = std::pair<std::string_view, std::string_view>;
  struct NameHash {
    size_t operator()(const Name& name) const {
      const std::hash<std::string_view> hash;
      return (hash(name.first) * 31) + hash(name.second);
    }
  };

  Found add_named(const Target& beside, std::string_view text, uint16_t preferred_port);
  Found find(const Name& name, std::string_view port, uint16_t preferred_port = 0);
  Found add(Target target);

  std::unordered_map<Name, const kube::Service*, NameHash> services_;
  std::unordered_map<std::string, Target> targets_;
  std::vector<Target*> in_order_;
  std::map<std::string_view, size_t> counts_;  // Of targets, by namespace.
  std::set<MissingPort> missing_;
};

}  // namespace rouse::config
