#include "config/gateway/listeners/gateway_status.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "config/diagnostics.h"
#include "config/gateway/conditions.h"
#include "config/gateway/hostnames.h"
#include "config/gateway/owned_service.h"

namespace rouse::config::gateway {
namespace {

constexpr size_t most_gateway_addresses = 16;

// The conformance suite runs the tests of those that a class lists. They must be sorted.
constexpr auto supported_features = std::to_array<std::string_view>({
    "BackendTLSPolicy",
    "BackendTLSPolicySANValidation",
    "GRPCRoute",
    "GRPCRouteNamedRouteRule",
    "Gateway",
    "GatewayAddressEmpty",
    "GatewayFrontendClientCertificateValidation",
    "GatewayFrontendClientCertificateValidationInsecureFallback",
    "GatewayHTTPListenerIsolation",
    "GatewayHTTPSListenerDetectMisdirectedRequests",
    "GatewayInfrastructurePropagation",
    "GatewayPort8080",
    "HTTPRoute",
    "HTTPRoute303RedirectStatusCode",
    "HTTPRoute307RedirectStatusCode",
    "HTTPRoute308RedirectStatusCode",
    "HTTPRouteBackendProtocolH2C",
    "HTTPRouteBackendProtocolWebSocket",
    "HTTPRouteBackendRequestHeaderModification",
    "HTTPRouteBackendTimeout",
    "HTTPRouteCORS",
    "HTTPRouteDestinationPortMatching",
    "HTTPRouteHostRewrite",
    "HTTPRouteMethodMatching",
    "HTTPRouteNamedRouteRule",
    "HTTPRouteParentRefPort",
    "HTTPRoutePathRedirect",
    "HTTPRoutePathRewrite",
    "HTTPRoutePortRedirect",
    "HTTPRouteQueryParamMatching",
    "HTTPRouteRequestMirror",
    "HTTPRouteRequestMultipleMirrors",
    "HTTPRouteRequestPercentageMirror",
    "HTTPRouteRequestTimeout",
    "HTTPRouteResponseHeaderModification",
    "HTTPRouteSchemeRedirect",
    "ReferenceGrant",
    "TCPRoute",
    "TLSRoute",
    "TLSRouteModeMixed",
    "TLSRouteModeTerminate",
});
static_assert(std::ranges::is_sorted(supported_features));

std::optional<Problem> wait_for_port(const Exposure& exposure, uint16_t port) {
  if (exposure.service != nullptr && exposure.published &&
      std::ranges::count(exposure.service->ports, port, &kube::Port::number) > 0) {
    return std::nullopt;
  }
  return Problem{
      .reason = "Pending",
      .message = fmt::format("the Gateway's Service does not yet lead to rouse on port {}", port)};
}

// A browser may reuse a connection to one for the other, and then gets 421.
std::optional<Problem> overlap_of(const ListenerPlan& listener, const GatewayPlan& plan) {
  const Gateway::Listener& own = *listener.spec;
  for (const ListenerPlan& other : plan.listeners) {
    if (&other != &listener && own.mode == GatewayListener::Mode::https &&
        other.spec->mode == own.mode && other.spec->port == own.port &&
        common_host(own.host, other.spec->host)) {
      return Problem{.reason = "OverlappingHostnames",
                     .message = fmt::format("its hostname overlaps that of the listener {}",
                                            quote(other.spec->name))};
    }
  }
  return std::nullopt;
}

Status::Listener status_of_listener(const ListenerPlan& listener, const GatewayPlan& plan,
                                    const Exposure& exposure) {
  std::optional<Problem> unserved = wait_for_port(exposure, listener.spec->port);
  if (!listener.open) {
    std::optional<Problem> cause = plan.refusal;
    keep_first(cause, listener.refusal);
    keep_first(cause, listener.unresolved);
    unserved = {.reason = "Invalid", .message = cause.value_or(Problem{}).message};
  }
  Status::Listener status{.name = listener.spec->name,
                          .attached_routes = listener.attached_routes,
                          .conditions = {true_unless("Accepted", listener.refusal),
                                         true_unless("ResolvedRefs", listener.unresolved),
                                         true_unless("Programmed", unserved)}};
  status.conditions.push_back(listener.conflict
                                  ? true_because("Conflicted", *listener.conflict)
                                  : true_unless("Conflicted", Problem{.reason = "NoConflicts"}));
  if (const auto overlap = overlap_of(listener, plan)) {
    status.conditions.push_back(true_because("OverlappingTLSConfig", *overlap));
  }
  for (const Kind kind : listener.spec->kinds) {
    status.kinds.emplace_back(name_of(kind));
  }
  return status;
}

std::vector<std::string> listeners_with(std::optional<Problem> ListenerPlan::* fault,
                                        const GatewayPlan& plan) {
  std::vector<std::string> names;
  for (const ListenerPlan& listener : plan.listeners) {
    if (listener.*fault) {
      names.push_back(quote(listener.spec->name));
    }
  }
  return names;
}

Condition acceptance_of(const GatewayPlan& plan) {
  const std::vector<std::string> refused = listeners_with(&ListenerPlan::refusal, plan);
  if (plan.refusal || refused.empty()) {
    return true_unless("Accepted", plan.refusal);
  }
  const Problem fault{
      .reason = "ListenersNotValid",
      .message = fmt::format("these listeners are not accepted: {}", fmt::join(refused, ", "))};
  return refused.size() < plan.listeners.size() ? true_because("Accepted", fault)
                                                : true_unless("Accepted", fault);
}

std::optional<Problem> unresolved_in(const GatewayPlan& plan) {
  if (plan.spec->has_backend_certificate) {
    return Problem{.reason = "InvalidClientCertificateRef",
                   .message = "rouse shows no client certificate to backends"};
  }
  const std::vector<std::string> names = listeners_with(&ListenerPlan::unresolved, plan);
  if (names.empty()) {
    return std::nullopt;
  }
  return Problem{
      .reason = "ListenersNotResolved",
      .message = fmt::format("these listeners have faulty references: {}", fmt::join(names, ", "))};
}

// To take an address that a tenant names would let it draw anyone's traffic.
std::optional<Problem> fault_in_addresses(const Gateway& gateway, const kube::Service& service) {
  if (service.addresses.empty()) {
    return Problem{
        .reason = "AddressNotAssigned",
        .message = fmt::format("no load balancer has given the Service {} an address; if the "
                               "cluster has none, set the chart's gateway.serviceType, or "
                               "cluster.gateway_service_type",
                               quote(service.name))};
  }
  for (const Gateway::Address& address : gateway.addresses) {
    if (!address.value.empty() && std::ranges::count(service.addresses, address.value) == 0) {
      return Problem{.reason = "AddressNotUsable",
                     .message = fmt::format("rouse cannot choose the address {}; ask the load "
                                            "balancer for it in spec.infrastructure.annotations",
                                            quote(address.value))};
    }
  }
  return std::nullopt;
}

std::optional<Problem> why_not_programmed(const GatewayPlan& plan, const Exposure& exposure) {
  if (std::ranges::none_of(plan.listeners, &ListenerPlan::open)) {
    return Problem{.reason = "Invalid",
                   .message = plan.refusal ? plan.refusal->message : "no listener can be served"};
  }
  if (exposure.name_is_taken) {
    return Problem{.reason = "NoResources",
                   .message = fmt::format("its Service cannot be made while there is another "
                                          "with the name {}",
                                          quote(OwnedService::name_for(plan.spec->name)))};
  }
  std::optional<Problem> fault;
  if (exposure.service != nullptr) {
    fault = fault_in_addresses(*plan.spec, *exposure.service);
  }
  for (const GatewayPort& port : plan.ports) {
    keep_first(fault, wait_for_port(exposure, port.number));
  }
  return fault;
}

bool admits_any_client(const Gateway& gateway) {
  const auto is_lax = [](const std::optional<Gateway::Validation>& validation) {
    return validation && !validation->required;
  };
  return is_lax(gateway.validation) ||
         std::ranges::any_of(gateway.validation_by_port,
                             [&](const auto& each) { return is_lax(each.second); });
}

}  // namespace

Status status_of_class(const GatewayClass& gateway_class) {
  std::optional<Problem> fault;
  if (gateway_class.has_parameters) {
    fault = {.reason = "InvalidParameters", .message = "rouse takes no parametersRef"};
  }
  return {.conditions = {true_unless("Accepted", fault)},
          .features = {supported_features.begin(), supported_features.end()}};
}

Status status_of_gateway(const GatewayPlan& plan, const Exposure& exposure) {
  Status status{.conditions = {acceptance_of(plan),
                               true_unless("Programmed", why_not_programmed(plan, exposure)),
                               true_unless("ResolvedRefs", unresolved_in(plan))}};
  if (admits_any_client(*plan.spec)) {
    status.conditions.push_back(
        true_because("InsecureFrontendValidationMode",
                     {.reason = "ConfigurationChanged",
                      .message = "clients without a valid certificate are admitted"}));
  }
  if (exposure.service != nullptr) {
    status.addresses = exposure.service->addresses;
    status.addresses.resize(std::min(status.addresses.size(), most_gateway_addresses));
  }
  for (const ListenerPlan& listener : plan.listeners) {
    status.listeners.push_back(status_of_listener(listener, plan, exposure));
  }
  return status;
}

}  // namespace rouse::config::gateway
