#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/net/address.h"
#include "kube/json.h"

namespace rouse::kube {

// An empty one selects everything.
struct LabelSelector {
  struct Requirement {
    enum class Operator : uint8_t { in, not_in, exists, does_not_exist, unknown };

    std::string key;
    Operator test = Operator::in;
    std::set<std::string> values;
  };

  std::vector<Requirement> requirements;  // All must be met.

  static LabelSelector parse(const Json& json);
};

// As far as it concerns TCP.
struct NetworkPolicy {
  struct IpBlock {
    Cidr range;
    std::vector<Cidr> exceptions;
  };

  // Either a block, or pods. One with nothing set is of a form that rouse does not know.
  struct Peer {
    std::optional<IpBlock> block;
    std::optional<LabelSelector> pods;
    std::optional<LabelSelector> namespaces;  // Unset: the policy's own.
  };

  struct PortRange {
    std::string name;  // Of a container's port, in place of the numbers.
    unsigned first = 0;
    unsigned last = 65'535;
  };

  struct Rule {
    std::vector<Peer> peers;       // Empty: everyone.
    std::vector<PortRange> ports;  // Empty: none.
  };
  // Unset if the policy does not restrict that direction.
  using Rules = std::optional<std::vector<Rule>>;

  std::string name;
  LabelSelector pods;
  Rules ingress;
  Rules egress;
  size_t terms = 1;  // How much there is to compare.

  static NetworkPolicy parse(const Json& json);
};

}  // namespace rouse::kube
