#include "activator/callers/policy.h"

#include <algorithm>

namespace rouse::activator::callers {
namespace {

using kube::NetworkPolicy;

enum class Selected : uint8_t { no, perhaps, yes };

Selected selected_by(const kube::LabelSelector::Requirement& requirement,
                     const KnownLabels& known) {
  using enum kube::LabelSelector::Requirement::Operator;
  const auto label = known.labels->find(requirement.key);
  const bool present = label != known.labels->end();
  if (requirement.test == unknown || (!present && !known.complete)) {
    return Selected::perhaps;
  }
  const bool by_value = requirement.test == in || requirement.test == not_in;
  const bool found = present && (!by_value || requirement.values.contains(label->second));
  const bool wanted = requirement.test == in || requirement.test == exists;
  return found == wanted ? Selected::yes : Selected::no;
}

Selected selected_by(const kube::LabelSelector& selector, const KnownLabels& known) {
  Selected least = Selected::yes;
  for (const auto& requirement : selector.requirements) {
    least = std::min(least, selected_by(requirement, known));
  }
  return least;
}

// "::/0" is not meant for IPv4, though it contains the mapped addresses.
bool block_covers(const NetworkPolicy::IpBlock& block, const End& end) {
  const auto overlaps = [&end](const Cidr& range) {
    return range.contains(end.lowest) || range.contains(end.highest) ||
           (end.lowest < range.base() && range.base() < end.highest);
  };
  return block.range.base().is_v4() == end.lowest.is_v4() && block.range.contains(end.lowest) &&
         block.range.contains(end.highest) && std::ranges::none_of(block.exceptions, overlaps);
}

bool peer_covers(const NetworkPolicy::Peer& peer, std::string_view own_namespace, const End& end) {
  if (peer.block) {
    return block_covers(*peer.block, end);
  }
  if (!end.pod || (!peer.pods && !peer.namespaces)) {
    return false;
  }
  const bool in_namespace =
      peer.namespaces ? selected_by(*peer.namespaces, end.pod->namespace_labels) == Selected::yes
                      : end.pod->namespace_name == own_namespace;
  return in_namespace && (!peer.pods || selected_by(*peer.pods, end.pod->labels) == Selected::yes);
}

bool range_covers(const NetworkPolicy::PortRange& range, const CalledPort& port) {
  if (!range.name.empty()) {
    return std::ranges::find(port.names, range.name) != port.names.end();
  }
  return range.first <= port.number.value_or(1) && port.number.value_or(65'535) <= range.last;
}

// Policies add up, so one that selects the pod and allows the connection settles it.
std::optional<std::string> policy_objection(const Policies& policies,
                                            NetworkPolicy::Rules NetworkPolicy::* direction,
                                            const End::Pod& pod, const End& other,
                                            const CalledPort& port) {
  const auto allows = [&](const NetworkPolicy::Rule& rule) {
    const auto has_port = [&port](const auto& range) { return range_covers(range, port); };
    const auto has_other = [&](const auto& peer) {
      return peer_covers(peer, pod.namespace_name, other);
    };
    return std::ranges::any_of(rule.ports, has_port) &&
           (rule.peers.empty() || std::ranges::any_of(rule.peers, has_other));
  };
  std::optional<std::string> objector;
  for (const auto& [name, policy] : policies) {
    const NetworkPolicy::Rules& rules = policy.*direction;
    const Selected selected = rules ? selected_by(policy.pods, pod.labels) : Selected::no;
    if (selected == Selected::no) {
      continue;
    }
    if (std::ranges::none_of(*rules, allows)) {
      objector = objector ? objector : name;
    } else if (selected == Selected::yes) {
      return std::nullopt;
    }
  }
  return objector;
}

}  // namespace

std::optional<std::string> ingress_objection(const Policies& policies, const End& caller,
                                             const End& callee, const CalledPort& port) {
  return callee.pod ? policy_objection(policies, &NetworkPolicy::ingress, *callee.pod, caller, port)
                    : std::nullopt;
}

std::optional<std::string> egress_objection(const Policies& policies, const End& caller,
                                            const End& callee, const CalledPort& port) {
  return caller.pod ? policy_objection(policies, &NetworkPolicy::egress, *caller.pod, callee, port)
                    : std::nullopt;
}

}  // namespace rouse::activator::callers
