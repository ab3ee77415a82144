#include "config/gateway/routes/tls_policies.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <string>

#include "config/diagnostics.h"
#include "config/gateway/conditions.h"

namespace rouse::config::gateway {
namespace {

constexpr size_t most_gateways_in_a_status = 16;

}  // namespace

TlsPolicies::TlsPolicies(const std::vector<const BackendTlsPolicy*>& policies,
                         CertificateFinder& finder)
    : finder_(finder) {
  for (const BackendTlsPolicy* policy : oldest_first(policies)) {
    for (const BackendTlsPolicy::Target& target : policy->targets) {
      services_[{policy->namespace_name, target.service}].winners.emplace(target.port_name, policy);
    }
  }
}

const TlsPolicies::InForce* TlsPolicies::find(const kube::Service& service, const kube::Port& port,
                                              const std::vector<const Gateway*>& gateways) {
  const auto found = services_.find({service.namespace_name, service.name});
  if (found == services_.end()) {
    return nullptr;
  }
  OfService& known = found->second;
  known.service = &service;
  for (const Gateway* gateway : gateways) {
    if (known.gateways.size() < most_gateways_in_a_status) {
      known.gateways.emplace(gateway->namespace_name, gateway->name);
    }
  }
  auto winner = known.winners.find(port.name);
  if (winner == known.winners.end()) {
    winner = known.winners.find({});
  }
  return winner == known.winners.end() ? nullptr : &evaluate(*winner->second);
}

const TlsPolicies::InForce& TlsPolicies::evaluate(const BackendTlsPolicy& policy) {
  const auto [known, added] = evaluated_.try_emplace(&policy, InForce{.policy = &policy});
  InForce& made = known->second;
  if (!added) {
    return made;
  }
  const ResolvedAuthorities found = finder_.authorities(policy, policy.authorities, "InvalidKind");
  made.unresolved = found.fault;
  made.pending = found.pending;
  made.tls = {.dns_names = policy.dns_names, .uris = policy.uris};
  if (!policy.fault.empty()) {
    made.refusal = {.reason = "Invalid", .message = policy.fault};
    made.standing = Standing::not_served;
    return made;
  }
  made.tls.server_name = policy.server_name;
  if (policy.authorities.empty()) {
    return made;
  }
  // With a name and no text it trusts nobody, and not the system's authorities.
  made.tls.ca_secret.secret = policy.authorities.front().name;
  if (found.items.empty()) {
    made.refusal = {.reason = "NoValidCACertificate",
                    .message = "it has no authority to check the backend by"};
    made.standing = found.pending ? Standing::pending : Standing::not_served;
  } else {
    made.tls.ca_secret.text = found.items.front();
    made.tls.more_authorities.assign(found.items.begin() + 1, found.items.end());
  }
  return made;
}

std::optional<Status> TlsPolicies::status_of(const BackendTlsPolicy& policy) {
  std::map<Name, std::optional<Problem>> refusals;  // By Gateway.
  for (const BackendTlsPolicy::Target& target : policy.targets) {
    const OfService& known = services_.at({policy.namespace_name, target.service});
    std::optional<Problem> refusal;
    if (const BackendTlsPolicy* winner = known.winners.at(target.port_name); winner != &policy) {
      refusal = {
          .reason = "Conflicted",
          .message = fmt::format("the older policy {} has the same target", quote(winner->name))};
    } else if (known.service != nullptr && !target.port_name.empty() &&
               std::ranges::count(known.service->ports, target.port_name, &kube::Port::name) == 0) {
      refusal = {.reason = "TargetNotFound",
                 .message = fmt::format("the Service {} has no TCP port {}", quote(target.service),
                                        quote(target.port_name))};
    }
    for (const Name& gateway : known.gateways) {
      keep_first(refusals[gateway], refusal);
    }
  }
  Status status;
  for (auto& [gateway, refusal] : refusals) {
    const InForce& made = evaluate(policy);
    if (made.pending) {
      return std::nullopt;
    }
    keep_first(refusal, made.refusal);
    status.parents.push_back(
        {.ref = {.namespace_name = std::string(gateway.first), .name = std::string(gateway.second)},
         .conditions = {true_unless("Accepted", refusal),
                        true_unless("ResolvedRefs", made.unresolved)}});
  }
  return status;
}

}  // namespace rouse::config::gateway
