#include "kube/network_policy.h"

#include <algorithm>
#include <string_view>
#include <utility>

namespace rouse::kube {
namespace {

LabelSelector::Requirement::Operator selector_operator(std::string_view name) {
  using enum LabelSelector::Requirement::Operator;
  if (name == "In") {
    return in;
  }
  if (name == "NotIn") {
    return not_in;
  }
  if (name == "Exists") {
    return exists;
  }
  return name == "DoesNotExist" ? does_not_exist : unknown;
}

std::optional<LabelSelector> optional_selector(const Json& json) {
  return json ? std::optional(LabelSelector::parse(json)) : std::nullopt;
}

// Without an exception that cannot be read it would allow too much, so it then allows nothing.
std::optional<NetworkPolicy::IpBlock> parse_ip_block(const Json& json) {
  const std::optional<Cidr> range = Cidr::parse(json["cidr"].text());
  if (!range) {
    return std::nullopt;
  }
  NetworkPolicy::IpBlock block{.range = *range};
  for (const Json& item : json["except"].items()) {
    const std::optional<Cidr> exception = Cidr::parse(item.text());
    if (!exception) {
      return std::nullopt;
    }
    block.exceptions.push_back(*exception);
  }
  return block;
}

std::vector<NetworkPolicy::PortRange> parse_policy_ports(const std::vector<Json>& items) {
  std::vector<NetworkPolicy::PortRange> ports(items.empty() ? 1 : 0);
  for (const Json& item : items) {
    if (item["protocol"] && item["protocol"].text() != "TCP") {
      continue;
    }
    if (const std::optional<unsigned> first = item["port"].number()) {
      ports.push_back({.first = *first, .last = item["endPort"].number().value_or(*first)});
    } else if (!item["port"] || !item["port"].text().empty()) {
      ports.push_back({.name = item["port"].text()});
    }
  }
  return ports;
}

std::vector<NetworkPolicy::Rule> parse_policy_rules(const Json& list, std::string_view peers_key) {
  std::vector<NetworkPolicy::Rule> rules;
  for (const Json& item : list.items()) {
    NetworkPolicy::Rule rule{.ports = parse_policy_ports(item["ports"].items())};
    for (const Json& peer : item[peers_key].items()) {
      rule.peers.push_back({.block = parse_ip_block(peer["ipBlock"]),
                            .pods = optional_selector(peer["podSelector"]),
                            .namespaces = optional_selector(peer["namespaceSelector"])});
    }
    rules.push_back(std::move(rule));
  }
  return rules;
}

size_t count_policy_terms(const NetworkPolicy::Rules& rules) {
  size_t terms = 0;
  if (!rules) {
    return terms;
  }
  for (const NetworkPolicy::Rule& rule : *rules) {
    terms += 1 + rule.ports.size();
    for (const auto& [block, pods, namespaces] : rule.peers) {
      terms += 1 + (block ? block->exceptions.size() : 0) + (pods ? pods->requirements.size() : 0) +
               (namespaces ? namespaces->requirements.size() : 0);
    }
  }
  return terms;
}

}  // namespace

LabelSelector LabelSelector::parse(const Json& json) {
  LabelSelector selector;
  for (const auto& [key, value] : json["matchLabels"].text_members()) {
    selector.requirements.push_back({.key = key, .values = {value}});
  }
  for (const Json& expression : json["matchExpressions"].items()) {
    Requirement requirement{.key = expression["key"].text(),
                            .test = selector_operator(expression["operator"].text())};
    for (const Json& value : expression["values"].items()) {
      requirement.values.insert(value.text());
    }
    selector.requirements.push_back(std::move(requirement));
  }
  return selector;
}

NetworkPolicy NetworkPolicy::parse(const Json& json) {
  const Json spec = json["spec"];
  const std::vector<Json> types = spec["policyTypes"].items();
  const auto names = [&types](std::string_view type) {
    return std::ranges::any_of(types, [type](const Json& each) { return each.text() == type; });
  };
  NetworkPolicy policy{.name = json["metadata"]["name"].text(),
                       .pods = LabelSelector::parse(spec["podSelector"])};
  if (types.empty() || names("Ingress")) {
    policy.ingress = parse_policy_rules(spec["ingress"], "from");
  }
  if (types.empty() ? !spec["egress"].items().empty() : names("Egress")) {
    policy.egress = parse_policy_rules(spec["egress"], "to");
  }
  policy.terms += policy.pods.requirements.size() + count_policy_terms(policy.ingress) +
                  count_policy_terms(policy.egress);
  return policy;
}

}  // namespace rouse::kube
