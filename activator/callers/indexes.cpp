#include "activator/callers/indexes.h"

#include <netinet/in.h>

#include <array>
#include <bit>
#include <optional>
#include <utility>

namespace rouse::activator::callers {
namespace {

// A node calls pods from its address in the pods' network, which these plugins note here.
constexpr auto tunnel_address_annotations = std::to_array({
    "projectcalico.org/IPv4IPIPTunnelAddr",
    "projectcalico.org/IPv4VXLANTunnelAddr",
    "projectcalico.org/IPv6VXLANTunnelAddr",
    "projectcalico.org/IPv4WireguardInterfaceAddr",
    "projectcalico.org/IPv6WireguardInterfaceAddr",
    "network.cilium.io/ipv4-cilium-host",
    "network.cilium.io/ipv6-cilium-host",
});

std::vector<Ip> addresses_of_node(const kube::Json& node) {
  std::vector<Ip> addresses;
  const auto add = [&addresses](const kube::Json& text) {
    if (const std::optional<Ip> ip = Ip::parse(text.text())) {
      addresses.push_back(*ip);
    }
  };
  for (const kube::Json& address : node["status"]["addresses"].items()) {
    add(address["address"]);
  }
  for (const char* key : tunnel_address_annotations) {
    add(node["metadata"]["annotations"][key]);
  }
  // Others give the first two of its range to its tunnel and its bridge.
  for (const kube::Json& text : node["spec"]["podCIDRs"].items()) {
    if (const std::optional<Cidr> range = Cidr::parse(text.text())) {
      Ip::Bytes second = range->base().bytes();
      second.back() |= 1U;
      addresses.push_back(range->base());
      addresses.emplace_back(std::bit_cast<in6_addr>(second));
    }
  }
  return addresses;
}

}  // namespace

void NodeIndex::put(const kube::Json& json) {
  erase(json);
  const auto& addresses = by_node_[json["metadata"]["name"].text()] = addresses_of_node(json);
  all_.insert(addresses.begin(), addresses.end());
}

void NodeIndex::erase(const kube::Json& json) {
  if (const auto node = by_node_.extract(json["metadata"]["name"].text())) {
    for (const Ip& ip : node.mapped()) {
      all_.erase(all_.find(ip));
    }
  }
}

void NamespaceIndex::put(const kube::Json& json) {
  labels_[json["metadata"]["name"].text()] = json["metadata"]["labels"].text_members();
}

void NamespaceIndex::erase(const kube::Json& json) {
  labels_.erase(json["metadata"]["name"].text());
}

const kube::Labels* NamespaceIndex::labels_of(const std::string& name) const {
  const auto found = labels_.find(name);
  return found == labels_.end() ? nullptr : &found->second;
}

void PolicyIndex::put(const kube::Json& json) {
  erase(json);
  kube::NetworkPolicy policy = kube::NetworkPolicy::parse(json);
  auto& [policies, terms] = by_namespace_[json["metadata"]["namespace"].text()];
  terms += policy.terms;
  policies[json["metadata"]["name"].text()] = std::move(policy);
}

void PolicyIndex::erase(const kube::Json& json) {
  const auto found = by_namespace_.find(json["metadata"]["namespace"].text());
  if (found == by_namespace_.end()) {
    return;
  }
  auto& [policies, terms] = found->second;
  if (const auto policy = policies.extract(json["metadata"]["name"].text())) {
    terms -= policy.mapped().terms;
  }
  if (policies.empty()) {
    by_namespace_.erase(found);
  }
}

const PolicyIndex::OfNamespace& PolicyIndex::in(const std::string& namespace_name) const {
  static const OfNamespace none;
  const auto found = by_namespace_.find(namespace_name);
  return found == by_namespace_.end() ? none : found->second;
}

}  // namespace rouse::activator::callers
