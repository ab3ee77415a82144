#pragma once

#include <string>
#include <vector>

#include "kube/json.h"

namespace rouse::config::gateway {

inline constexpr const char* api_group = "gateway.networking.k8s.io";

struct Condition {
  std::string type;
  std::string status;
  std::string reason;
  std::string message;
  unsigned generation = 0;  // 0 if it names none.
  std::string since;        // Its lastTransitionTime. Empty: when it is written.

  bool operator==(const Condition&) const = default;
};

// As it is written, so what is left out is empty or 0.
struct ParentRef {
  std::string group = api_group;
  std::string kind = "Gateway";
  std::string namespace_name;
  std::string name;
  std::string section;
  unsigned port = 0;
  bool is_gateway = true;  // By its group and kind.

  static ParentRef parse(const kube::Json& json);
  bool operator==(const ParentRef&) const = default;
};

// Of any kind. Each uses only some of the parts.
struct Status {
  struct Listener {
    std::string name;
    std::vector<std::string> kinds;
    unsigned attached_routes = 0;
    std::vector<Condition> conditions;

    bool operator==(const Listener&) const = default;
  };

  // Of a route, or an ancestor of a policy.
  struct Parent {
    ParentRef ref;
    std::string controller;
    std::vector<Condition> conditions;

    bool operator==(const Parent&) const = default;
  };

  std::vector<Condition> conditions;
  std::vector<std::string> features;
  std::vector<std::string> addresses;
  std::vector<Listener> listeners;
  std::vector<Parent> parents;

  static Status parse(const kube::Json& json);
  bool operator==(const Status&) const = default;
};

}  // namespace rouse::config::gateway
