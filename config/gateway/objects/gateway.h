#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/gateway/objects/object.h"
#include "config/model/gateway_port.h"
#include "kube/network_policy.h"

namespace rouse::config::gateway {

struct GatewayClass : Object {
  std::string controller;
  bool has_parameters = false;

  static GatewayClass parse(const kube::Json& json);
};

struct Gateway : Object {
  struct Listener {
    enum class From : uint8_t { none, same, selected, all };

    std::string name;
    std::string host;
    uint16_t port = 0;
    std::optional<GatewayListener::Mode> mode;  // Unset: rouse does not have its protocol.
    std::vector<ObjectRef> certificates;

    From from = From::same;  // The namespaces whose routes it admits.
    kube::LabelSelector selector;
    std::vector<Kind> kinds;  // Those that it admits, and that fit its protocol.
    std::string unfit_kind;   // One that it names, and that does not.
  };

  // Of clients' certificates.
  struct Validation {
    std::vector<ObjectRef> authorities;
    bool required = true;
  };

  struct Address {
    std::string type;
    std::string value;
  };

  std::string class_name;
  std::vector<Listener> listeners;
  std::vector<Address> addresses;
  std::optional<Validation> validation;
  std::map<uint16_t, std::optional<Validation>> validation_by_port;
  bool has_backend_certificate = false;
  bool has_parameters = false;
  std::map<std::string, std::string> service_labels;
  std::map<std::string, std::string> service_annotations;

  static Gateway parse(const kube::Json& json);
  [[nodiscard]] const std::optional<Validation>& validation_at(uint16_t port) const;
};

}  // namespace rouse::config::gateway
