#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/net/address.h"
#include "kube/labels.h"
#include "kube/network_policy.h"

// What NetworkPolicies say of a connection. Where something is not known, it is not allowed.
namespace rouse::activator::callers {

// Those of one namespace, by name.
using Policies = std::map<std::string, kube::NetworkPolicy>;

struct KnownLabels {
  const kube::Labels* labels = nullptr;
  bool complete = true;  // Otherwise there may be more.
};

// One end of a connection.
struct End {
  struct Pod {
    std::string_view namespace_name;
    KnownLabels labels;
    KnownLabels namespace_labels;
  };

  std::optional<Pod> pod;  // Unset for a node.
  // Its address is between these. That of a pod which has yet to start can be any of a range.
  Ip lowest;
  Ip highest;
};

// The pod's port that is called.
struct CalledPort {
  std::optional<uint16_t> number;
  std::span<const std::string_view> names;
};

// Each gives the name of a policy that isolates the pod, if none allows the connection.
// `policies` are those of that pod's namespace.
std::optional<std::string> ingress_objection(const Policies& policies, const End& caller,
                                             const End& callee, const CalledPort& port);
std::optional<std::string> egress_objection(const Policies& policies, const End& caller,
                                            const End& callee, const CalledPort& port);

}  // namespace rouse::activator::callers
