#pragma once

#include <cstdint>
#include <string>

#include "config/model/cluster.h"

namespace rouse::config {

// A port of a Service that leads to rouse itself. A node's NAT hides the Service's address, so each
// gets a number of its own out of `cluster.ports`, and only that tells which Service was meant.
struct PrivatePort {
  enum class Traffic : uint8_t { requests, tunnels, gateway };

  // Unique, and the same on every peer. It is the `scope` of the routes that its requests take, or
  // for a Gateway the name of its GatewayPort.
  std::string name;
  ObjectName service;
  std::string service_uid;
  std::string port_name;  // The Service's, which may be empty.
  std::string app_protocol;
  Traffic traffic = Traffic::tunnels;
  std::string target;  // The name of the service that serves it. A Gateway's has none.
  // The Service has its own pods again. rouse stays in it until one of those is ready.
  bool leaving = false;

  bool operator==(const PrivatePort&) const = default;
};

}  // namespace rouse::config
