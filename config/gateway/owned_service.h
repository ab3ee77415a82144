#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "config/model/cluster.h"
#include "kube/events.h"
#include "kube/objects.h"

namespace rouse::config::gateway {

// The Service that gives a Gateway its address. It has no selector: rouse lists itself in a slice.
struct OwnedService {
  ObjectName name;
  std::string uid;  // Empty if it has yet to be made.
  kube::Reference gateway;
  std::string controller;
  Cluster::ServiceType type = Cluster::ServiceType::load_balancer;
  std::vector<uint16_t> ports;
  std::map<std::string, std::string> labels;  // Those that the Gateway asks for, as the next.
  std::map<std::string, std::string> annotations;
  // Its ports or its type are not these, so even an unchanged manifest must be applied again.
  bool astray = false;

  static std::string name_for(const std::string& gateway_name);
  static std::string name_of_port(uint16_t port) { return "port-" + std::to_string(port); }

  // The whole object, for a server-side apply.
  [[nodiscard]] std::string manifest() const;
  [[nodiscard]] bool differs_from(const kube::Service& present) const;
  bool operator==(const OwnedService&) const = default;
};

}  // namespace rouse::config::gateway
