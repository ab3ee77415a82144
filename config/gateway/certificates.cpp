#include "config/gateway/certificates.h"

#include <fmt/core.h>

#include "config/gateway/conditions.h"

namespace rouse::config::gateway {

template <typename Item>
const SecretState* CertificateFinder::look_up(const Object& user, const ObjectRef& ref,
                                              SecretUse::Purpose purpose,
                                              Resolved<Item>& resolved) {
  if (!grants_.allow(user, ref)) {
    keep_first(resolved.fault, grants_.objection(user, ref));
    return nullptr;
  }
  const SecretUse use{.namespace_name = ref.namespace_name, .name = ref.name, .purpose = purpose};
  needed_.insert(use);
  const auto found = states_.find(use);
  if (found == states_.end() || !found->second.is_known()) {
    resolved.pending = true;
    return nullptr;
  }
  if (const std::string& fault = found->second.fault; !fault.empty()) {
    keep_first(resolved.fault, Problem{.reason = purpose == SecretUse::Purpose::key_pair
                                                     ? "InvalidCertificateRef"
                                                     : "InvalidCACertificateRef",
                                       .message = fmt::format("{} {}", ref.text(), fault)});
  }
  return &found->second;
}

ResolvedKeyPairs CertificateFinder::key_pairs(const Object& user,
                                              const std::vector<ObjectRef>& refs) {
  ResolvedKeyPairs resolved;
  if (refs.empty()) {
    resolved.fault = {.reason = "InvalidCertificateRef", .message = "it has no certificateRefs"};
  }
  for (const ObjectRef& ref : refs) {
    if (ref.kind != "Secret") {
      keep_first(resolved.fault, Problem{.reason = "InvalidCertificateRef",
                                         .message = ref.text() + " is not a Secret"});
      continue;
    }
    const SecretState* state = look_up(user, ref, SecretUse::Purpose::key_pair, resolved);
    if (state == nullptr || !state->key_pair) {
      continue;
    }
    resolved.items.push_back(state->key_pair);
    if (const auto& untimely = state->key_pair->untimely) {
      problems_.add(user.reference(), "BadSecret",
                    fmt::format("the certificate in {} {}", ref.text(), *untimely));
    }
  }
  return resolved;
}

ResolvedAuthorities CertificateFinder::authorities(const Object& user,
                                                   const std::vector<ObjectRef>& refs,
                                                   std::string_view wrong_kind) {
  using Purpose = SecretUse::Purpose;
  ResolvedAuthorities resolved;
  for (const ObjectRef& ref : refs) {
    if (ref.kind != "ConfigMap" && ref.kind != "Secret") {
      keep_first(
          resolved.fault,
          Problem{.reason = wrong_kind, .message = ref.text() + " is not a ConfigMap or a Secret"});
      continue;
    }
    const Purpose purpose =
        ref.kind == "Secret" ? Purpose::authorities : Purpose::config_map_authorities;
    if (const SecretState* state = look_up(user, ref, purpose, resolved);
        state != nullptr && state->text) {
      resolved.items.push_back(*state->text);
    }
  }
  return resolved;
}

}  // namespace rouse::config::gateway
