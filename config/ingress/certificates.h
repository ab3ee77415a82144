#pragma once

#include <set>
#include <span>

#include "config/cluster/problems.h"
#include "config/cluster/routing.h"
#include "config/cluster/secrets/secret_state.h"
#include "config/ingress/hosts/hosts.h"
#include "config/ingress/nginx/profile/profiles.h"
#include "kube/ingress_objects.h"

namespace rouse::config::ingress {

// Of the entries of an Ingress's spec.tls, and of their hosts together.
inline constexpr size_t most_tls_of_an_ingress = 1000;

std::set<SecretUse> secrets_named_by(std::span<const kube::Ingress* const> ingresses);

// A host gets a certificate only from a namespace that routes it. `ingresses` come the oldest
// first, and the first sound Secret for a host wins.
KeyPairs choose_key_pairs(std::span<const kube::Ingress* const> ingresses, const Hosts& hosts,
                          const nginx::Profiles& profiles, const SecretStates& secrets,
                          Problems& problems);

}  // namespace rouse::config::ingress
