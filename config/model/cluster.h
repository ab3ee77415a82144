#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/net/address.h"

namespace rouse::config {

struct ObjectName {
  std::string namespace_name;
  std::string name;

  [[nodiscard]] std::string text() const { return namespace_name + "/" + name; }
  auto operator<=>(const ObjectName&) const = default;
};

struct ServiceReference {
  ObjectName service;

  bool operator==(const ServiceReference&) const = default;
};

// What goes into the status of Ingresses: exactly one of the two.
struct Publish {
  std::optional<ObjectName> service;
  std::optional<std::string> address;

  bool operator==(const Publish&) const = default;
};

struct PortRange {
  uint16_t first = 20'000;
  uint16_t last = 29'999;

  bool operator==(const PortRange&) const = default;
};

struct Cluster {
  enum class ServiceType : uint8_t { load_balancer, node_port, cluster_ip };

  std::optional<std::filesystem::path> kubeconfig;
  std::optional<std::string> context;
  std::optional<std::string> ingress_class;
  std::vector<std::string> namespaces;  // Where Ingresses are served. Empty: everywhere.
  std::vector<std::string> shared_hosts;
  bool nginx_defaults = false;
  std::optional<Publish> publish;
  std::optional<ServiceReference> peers;
  std::optional<ServiceReference> gpu_metrics;
  std::optional<Ip> advertise;  // Where pods reach this peer. Unset: no Service is intercepted.
  PortRange ports;
  std::optional<std::string> slice_owner;  // A ClusterRole, with which rouse's slices are deleted.
  bool environments = true;
  std::optional<std::string> gateway_controller;  // The controllerName of its GatewayClasses.
  ServiceType gateway_service_type = ServiceType::load_balancer;

  // Whether tenants' objects become services.
  [[nodiscard]] bool serves_tenants() const { return ingress_class || advertise; }
  bool operator==(const Cluster&) const = default;
};

}  // namespace rouse::config
