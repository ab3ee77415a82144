#include "config/gateway/routes/backends.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <variant>

#include "config/cluster/annotation_keys.h"
#include "config/diagnostics.h"
#include "config/gateway/conditions.h"
#include "config/ingress/challenges.h"

namespace rouse::config::gateway {

BackendResolver::BackendResolver(const Round& round, const ReferenceGrants& grants,
                                 TlsPolicies& policies, const RouteObject& route,
                                 const Attachment& attachment)
    : round_(round), grants_(grants), policies_(policies), route_(route) {
  for (const Attachment::Parent& parent : attachment.parents) {
    if (!parent.refusal || attachment.crowded_out) {
      gateways_.push_back(parent.gateway->spec);
    }
  }
  if (route.is_for_tunnels()) {
    traffic_ = Target::Traffic::connections;
  }
  for (const Attachment::Place& place : attachment.places) {
    using enum GatewayListener::Mode;
    if (place.listener->spec->mode == passthrough) {
      traffic_ = Target::Traffic::tunnels;
    } else if (place.listener->spec->mode != tcp) {
      heeds_policies_ = true;
    }
  }
}

RuleBackends BackendResolver::resolve(const Rule& rule) {
  RuleBackends found{.is_solver = leads_to_solver(rule)};
  for (const BackendRef& ref : rule.backends) {
    found.backends.push_back(resolve(ref, found.is_solver ? Role::solver : Role::backend));
  }
  for (const MirrorFilter& mirror : rule.mirrors) {
    found.mirrors.push_back(resolve(mirror.backend, Role::mirror));
  }
  if (rule.has_extension) {
    keep_first(fault_, Problem{"InvalidKind", "rouse knows no kind that an ExtensionRef can name"});
  }
  return found;
}

bool BackendResolver::leads_to_solver(const Rule& rule) const {
  if (rule.backends.size() != 1 || rule.matches.size() != 1 || !route_.annotations.empty()) {
    return false;
  }
  const ObjectRef& ref = rule.backends.front().object;
  if (!ingress::is_for_a_solver(rule.matches.front().route.path, ref.name)) {
    return false;
  }
  const kube::Service* service = round_.targeter.service_named(ref.namespace_name, ref.name);
  return service != nullptr && service->annotations.empty();
}

// A backend of weight 0 or of a faulty rule is a target too. Without the route's annotations it
// would no longer be scaled, and so be woken.
RuleBackends::Backend BackendResolver::resolve(const BackendRef& ref, Role role) {
  const kube::Service* service = find_service(ref.object);
  if (service == nullptr) {
    return {};
  }
  const auto port = std::ranges::find(service->ports, ref.port, &kube::Port::number);
  if (port == service->ports.end()) {
    fail("BackendNotFound", ref.object, fmt::format("has no TCP port {}", ref.port));
    return {};
  }
  if (gateways_.empty()) {
    return {};
  }
  const Targeter::Found found = round_.targeter.add_port(*service, *port);
  if (const auto* complaint = std::get_if<std::string>(&found)) {
    fail("TooMany", ref.object, *complaint);
    return {};
  }
  Target& target = *std::get<Target*>(found);
  // That a port takes TLS changes how its other callers and its checks are treated.
  const bool presumes_tls =
      traffic_ == Target::Traffic::tunnels && target.namespace_name() != route_.namespace_name;
  const Target::Traffic traffic = presumes_tls ? Target::Traffic::connections : traffic_;
  target.traffic.insert(role == Role::solver ? Target::Traffic::challenges : traffic);
  add_source(target, *port, role);
  return {.target = &target,
          .standing = heeds_policies_ ? apply_policy(target, *port, ref.object) : Standing::served};
}

const kube::Service* BackendResolver::find_service(const ObjectRef& ref) {
  if (ref.kind != "Service") {
    fail("InvalidKind", ref, "is not a Service");
    return nullptr;
  }
  if (!grants_.allow(route_, ref)) {
    keep_first(fault_, grants_.objection(route_, ref));
    return nullptr;
  }
  const kube::Service* service = round_.targeter.service_named(ref.namespace_name, ref.name);
  if (service == nullptr) {
    fail("BackendNotFound", ref, "does not exist");
  } else if (service->type == kube::Service::Type::external_name) {
    fail("InvalidKind", ref, "is of the type ExternalName, which is refused");
  } else if (!service->gateway_uid.empty()) {
    fail("InvalidKind", ref, "is a Gateway's, and so leads back to rouse");
  } else {
    return service;
  }
  return nullptr;
}

// A grant lets a route send requests, and not decide when another namespace's workload runs. And
// its annotations could put a mirror to sleep, which nothing would wake.
void BackendResolver::add_source(Target& target, const kube::Port& port, Role role) const {
  static const kube::Annotations no_annotations;
  static const std::vector<Annotation> nothing_implied;
  static const std::vector<Annotation> implied_by_grpc{{.key = "protocol", .value = "http2"}};

  const bool says_http2 = !port.app_protocol.empty() && kind_of_port(port) == PortKind::http2;
  Target::Source source{.object = route_.as_owner(),
                        .translated = route_.kind == Kind::grpc_route && !says_http2
                                          ? &implied_by_grpc
                                          : &nothing_implied};
  const bool is_foreign = target.namespace_name() != route_.namespace_name;
  if (is_foreign || role == Role::mirror) {
    source.object.annotations = &no_annotations;
  }
  target.add_source(source);
  if (!is_foreign || role == Role::mirror) {
    return;
  }
  const auto unheeded = std::ranges::find_if(route_.annotations, [](const auto& each) {
    return !is_route_option(each.first, each.second);
  });
  if (unheeded != route_.annotations.end()) {
    round_.problems.add(
        route_.reference(), "NoEffect",
        fmt::format("rouse/{}: has no effect on the Service {}, which is in another "
                    "namespace; put it on that Service",
                    unheeded->first, quote(target.service->name)));
  }
}

Standing BackendResolver::apply_policy(Target& target, const kube::Port& port,
                                       const ObjectRef& ref) {
  const TlsPolicies::InForce* found = policies_.find(*target.service, port, gateways_);
  if (found == nullptr) {
    return Standing::served;
  }
  target.tls_by_policy = &found->tls;
  if (found->standing != Standing::served) {
    target.standing = Standing::pending;  // So an Ingress's routes to it get 503.
  }
  if (found->standing == Standing::not_served) {
    fail("InvalidBackendTLSPolicy", ref,
         fmt::format("has the faulty BackendTLSPolicy {}", quote(found->policy->name)));
  }
  pending_ = pending_ || found->standing == Standing::pending;
  return found->standing;
}

void BackendResolver::fail(std::string_view reason, const ObjectRef& ref,
                           std::string_view complaint) {
  if (!fault_) {
    fault_ = {.reason = reason, .message = fmt::format("{} {}", ref.text(), complaint)};
  }
}

}  // namespace rouse::config::gateway
