#include "config/gateway/source.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "config/cluster/routes/guards.h"
#include "config/gateway/listeners/gateway_status.h"
#include "config/gateway/listeners/planner.h"
#include "config/gateway/objects/objects.h"
#include "config/gateway/routes/route_maker.h"

namespace rouse::config::gateway {
namespace {

// Of the routes that name a Gateway whose controller is wanted, whether or not that admits them.
template <typename IsWanted, typename Visit>
void visit_granted_backends(const Objects& objects, const IsWanted& is_wanted, const Visit& visit) {
  std::set<std::string_view> classes;
  for (const GatewayClass* each : objects.classes) {
    if (is_wanted(each->controller)) {
      classes.insert(each->name);
    }
  }
  std::set<GatewayPlans::key_type> gateways;
  for (const Gateway* each : objects.gateways) {
    if (classes.contains(each->class_name)) {
      gateways.emplace(each->namespace_name, each->name);
    }
  }
  if (gateways.empty()) {
    return;
  }
  Problems told_elsewhere;
  const ReferenceGrants grants(objects.grants, told_elsewhere);
  for (const RouteObject* route : objects.routes) {
    const auto visit_if_granted = [&](const BackendRef& backend) {
      if (backend.object.kind == "Service" && grants.allow(*route, backend.object)) {
        visit(backend.object);
      }
    };
    if (std::ranges::none_of(route->parents, [&](const ParentRef& ref) {
          return gateways.contains(gateway_named_by(ref, *route));
        })) {
      continue;
    }
    for (const Rule& rule : route->rules) {
      std::ranges::for_each(rule.backends, visit_if_granted);
      std::ranges::for_each(rule.mirrors, visit_if_granted, &MirrorFilter::backend);
    }
  }
}

}  // namespace

struct GatewaySource::Caches {
  RouteCaches routes;
  ListenerKeyPairs key_pairs;
};

// One round.
class GatewaySource::Pass {
 public:
  Pass(GatewaySource& source, const Snapshot& snapshot, const Round& round,
       const SecretStates& secrets, Translation& translation)
      : source_(source),
        snapshot_(snapshot),
        objects_(*snapshot.gateway_api),
        round_(round),
        routing_(translation.routing),
        grants_(objects_.grants, round.problems),
        finder_(secrets, translation.secrets, grants_, round.problems),
        policies_(objects_.tls_policies, finder_) {}

  void plan() {
    plan_gateways();
    add_routes();
    for (const BackendTlsPolicy* policy : oldest_first(objects_.tls_policies)) {
      report(*policy, policies_.status_of(*policy));
    }
    for (auto& [name, gateway] : gateways_) {
      add_ports(gateway);
    }
    std::ranges::sort(routing_.gateway_ports, {}, &GatewayPort::name);
    std::ranges::sort(routing_.private_ports, {}, &PrivatePort::name);
  }

  // A Service's rouse/tls may name a Secret that is faulty or unread.
  void close_routes_to_closed_targets() {
    for (const auto [index, target] : forwardings_) {
      if (target->standing != Standing::served && target->tls_by_policy == nullptr) {
        RouteEntry& entry = routing_.routes[index];
        RouteEntry closed = closed_route(std::move(entry.route), target->standing);
        closed.scope = std::move(entry.scope);
        entry = std::move(closed);
      }
    }
  }

 private:
  void plan_gateways() {
    std::map<std::string_view, const GatewayClass*> classes;
    for (const GatewayClass* each : oldest_first(objects_.classes)) {
      classes.emplace(each->name, each);
      if (each->controller == source_.controller_) {
        report(*each, status_of_class(*each));
      }
    }
    GatewayPlanner planner(finder_, source_.caches_->key_pairs);
    for (const Gateway* gateway : oldest_first(objects_.gateways)) {
      const auto found = classes.find(gateway->class_name);
      if (found == classes.end()) {
        continue;  // Its Service stays, since an upgrade may delete the class for a moment.
      }
      if (found->second->controller == source_.controller_) {
        gateways_.try_emplace({gateway->namespace_name, gateway->name},
                              planner.plan(*gateway, *found->second));
        report_annotations(*gateway);
      } else if (const kube::Service* left = exposure_of(*gateway).service) {
        source_.report_.abandoned.push_back(reference_to(*left));
      }
    }
  }

  void report_annotations(const Gateway& gateway) const {
    for (const auto& [key, value] : gateway.annotations) {
      round_.problems.add(
          gateway.reference(), "NoEffect",
          fmt::format("rouse/{}: has no effect on a Gateway; put it on a route or a Service", key));
    }
  }

  void add_routes() {
    RouteMaker maker({.controller = source_.controller_,
                      .round = round_,
                      .grants = grants_,
                      .policies = policies_,
                      .caches = source_.caches_->routes,
                      .entries = routing_.routes,
                      .forwardings = forwardings_},
                     objects_, gateways_);
    routing_.routes.reserve(routing_.routes.size() + objects_.routes.size());
    for (const RouteObject* route : oldest_first(objects_.routes)) {
      report(*route, maker.add(*route));
    }
  }

  // rouse never takes over a Service that it has not made for this very Gateway.
  [[nodiscard]] Exposure exposure_of(const Gateway& gateway) const {
    const kube::Service* service =
        round_.targeter.service_named(gateway.namespace_name, OwnedService::name_for(gateway.name));
    if (service == nullptr) {
      return {};
    }
    if (service->gateway_uid != gateway.uid || service->gateway_controller != source_.controller_ ||
        service->terminating) {
      return {.name_is_taken = true};
    }
    return {.service = service, .published = snapshot_.slice_holders.own.contains(service->uid)};
  }

  void add_ports(GatewayPlan& gateway) {
    const Gateway& spec = *gateway.spec;
    const Exposure exposure = exposure_of(spec);
    // Two installations with one controller's name would undo each other's writes for ever.
    const bool is_anothers = exposure.service != nullptr &&
                             snapshot_.slice_holders.foreign.contains(exposure.service->uid);
    if (!gateway.pending && !is_anothers) {
      report(spec, status_of_gateway(gateway, exposure));
    }
    OwnedService service{.name = {spec.namespace_name, OwnedService::name_for(spec.name)},
                         .uid = exposure.service != nullptr ? exposure.service->uid : "",
                         .gateway = spec.reference(),
                         .controller = source_.controller_,
                         .type = source_.service_type_,
                         .labels = spec.service_labels,
                         .annotations = spec.service_annotations};
    for (GatewayPort& port : gateway.ports) {
      service.ports.push_back(port.number);
      if (exposure.service != nullptr) {
        routing_.private_ports.push_back({.name = port.name,
                                          .service = service.name,
                                          .service_uid = service.uid,
                                          .port_name = OwnedService::name_of_port(port.number),
                                          .traffic = PrivatePort::Traffic::gateway});
      }
      routing_.gateway_ports.push_back(std::move(port));
    }
    service.astray = exposure.service != nullptr && service.differs_from(*exposure.service);
    if (!service.ports.empty() && !exposure.name_is_taken && !is_anothers) {
      source_.report_.services.push_back(std::move(service));
    }
  }

  void report(const Object& object, std::optional<Status> own) {
    if (!own) {
      return;
    }
    if (auto update = StatusUpdate::of(object, *std::move(own), source_.controller_)) {
      source_.report_.statuses.push_back(*std::move(update));
    }
  }

  GatewaySource& source_;
  const Snapshot& snapshot_;
  const Objects& objects_;
  const Round& round_;
  Routing& routing_;
  ReferenceGrants grants_;
  CertificateFinder finder_;
  TlsPolicies policies_;  // Targets point into it.
  GatewayPlans gateways_;
  std::vector<Forwarding> forwardings_;
};

GatewaySource::GatewaySource(const Cluster& settings)
    : controller_(*settings.gateway_controller),
      service_type_(settings.gateway_service_type),
      caches_(std::make_unique<Caches>()) {}

GatewaySource::GatewaySource(GatewaySource&& /*other*/) noexcept = default;
GatewaySource& GatewaySource::operator=(GatewaySource&& /*other*/) noexcept = default;
GatewaySource::~GatewaySource() = default;

std::set<std::string> GatewaySource::namespaces_in_use(const Snapshot& snapshot) const {
  std::set<std::string> names;
  if (snapshot.gateway_api != nullptr) {
    visit_granted_backends(
        *snapshot.gateway_api, [this](std::string_view name) { return name == controller_; },
        [&names](const ObjectRef& backend) { names.insert(backend.namespace_name); });
  }
  return names;
}

void GatewaySource::add_siblings(const Snapshot& snapshot, const Targeter& targeter,
                                 Siblings& siblings) const {
  if (snapshot.gateway_api == nullptr) {
    return;
  }
  visit_granted_backends(
      *snapshot.gateway_api,
      [this](std::string_view name) { return name.starts_with("rouse") && name != controller_; },
      [&](const ObjectRef& backend) {
        if (const auto* service = targeter.service_named(backend.namespace_name, backend.name)) {
          siblings.add(*service);
        }
      });
}

void GatewaySource::plan(const Snapshot& snapshot, const Round& round, const SecretStates& secrets,
                         Translation& translation) {
  report_ = {};
  caches_->routes.begin_round();
  if (snapshot.gateway_api != nullptr) {
    pass_ = std::make_unique<Pass>(*this, snapshot, round, secrets, translation);
    pass_->plan();
  }
}

void GatewaySource::finish() {
  if (const std::unique_ptr<Pass> pass = std::move(pass_)) {
    pass->close_routes_to_closed_targets();
  }
}

}  // namespace rouse::config::gateway
