#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "base/text/shared_text.h"
#include "config/cluster/problems.h"
#include "config/cluster/secrets/secret_state.h"
#include "config/gateway/grants.h"

namespace rouse::config::gateway {

// What has come of a list of references.
template <typename Item>
struct Resolved {
  std::vector<Item> items;       // Of those that can be used.
  std::optional<Problem> fault;  // Of the first that cannot.
  bool pending = false;          // One has not been read yet.
};

using ResolvedKeyPairs = Resolved<std::shared_ptr<const KeyPair>>;
using ResolvedAuthorities = Resolved<SharedText>;

// Finds the certificates that Gateways and policies name, and notes which are needed. One that no
// grant allows is never asked for.
class CertificateFinder {
 public:
  CertificateFinder(const SecretStates& states, std::set<SecretUse>& needed,
                    const ReferenceGrants& grants, Problems& problems)
      : states_(states), needed_(needed), grants_(grants), problems_(problems) {}

  ResolvedKeyPairs key_pairs(const Object& user, const std::vector<ObjectRef>& refs);
  // `wrong_kind` is the reason for a reference to neither a ConfigMap nor a Secret.
  ResolvedAuthorities authorities(const Object& user, const std::vector<ObjectRef>& refs,
                                  std::string_view wrong_kind);

 private:
  // Null if it may not be used or is not known yet, which `resolved` is told, as it is of a fault.
  template <typename Item>
  const SecretState* look_up(const Object& user, const ObjectRef& ref, SecretUse::Purpose purpose,
                             Resolved<Item>& resolved);

  const SecretStates& states_;
  std::set<SecretUse>& needed_;
  const ReferenceGrants& grants_;
  Problems& problems_;
};

}  // namespace rouse::config::gateway
