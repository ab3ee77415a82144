#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/text/shared_text.h"

namespace rouse::config {

struct KeyPair;

// It takes the hosts that no more specific listener of its port takes, and they get only its
// routes.
struct GatewayListener {
  enum class Mode : uint8_t {
    http,
    https,
    tls,          // A tunnel, whose TLS ends at rouse.
    passthrough,  // A tunnel, whose TLS ends at the backend.
    tcp,
  };

  Mode mode = Mode::http;
  std::string host;   // As a route's, but "*." stands for any number of labels.
  std::string scope;  // Of its routes. Their hosts lie within `host`, and are read likewise.
  std::vector<std::shared_ptr<const KeyPair>> key_pairs;
  // It is faulty, and keeps its hosts only so that they do not fall to a wider listener.
  bool closed = false;

  bool operator==(const GatewayListener&) const = default;
};

// A Gateway's listeners on one port. They are all `http`, or all begin with TLS, or are one `tcp`.
struct GatewayPort {
  struct ClientCertificates {
    std::vector<SharedText> authorities;  // In PEM form.
    bool required = true;                 // Otherwise one is asked for, and any or none will do.

    bool operator==(const ClientCertificates&) const = default;
  };

  std::string name;                                       // That of its PrivatePort.
  uint16_t number = 0;                                    // The one that clients dial.
  std::vector<GatewayListener> listeners;                 // The first that covers a host takes it.
  std::optional<ClientCertificates> client_certificates;  // For those that are `https`.

  bool operator==(const GatewayPort&) const = default;
};

}  // namespace rouse::config
