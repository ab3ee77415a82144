#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/non_copyable.h"
#include "base/text/shared_text.h"
#include "certs/server_tls.h"
#include "config/model/gateway_port.h"

namespace rouse::certs {

// Makes the TLS of Gateways' listeners. Each has its own, so no session resumes at another, and it
// keeps that, with its tickets, for as long as its certificates and its clients' authorities stay.
class GatewayTls : NonCopyable {
 public:
  // Null if the listener ends no TLS, or cannot.
  std::shared_ptr<const ServerTls> of(const config::GatewayPort& port,
                                      const config::GatewayListener& listener);

  // Drops what has not been asked for since the last call.
  void forget_unused();

 private:
  struct Port {
    std::vector<SharedText> authorities;
    std::shared_ptr<const ClientAuthority> clients;
  };
  struct Listener {
    std::vector<std::shared_ptr<const config::KeyPair>> key_pairs;
    std::shared_ptr<const ServerTls> tls;
  };
  struct Made {
    std::map<std::string, Port> ports;          // By name.
    std::map<std::string, Listener> listeners;  // By scope.
  };

  std::optional<ServerPolicy> policy_for(const config::GatewayPort& port,
                                         config::GatewayListener::Mode mode);

  Made current_;
  Made earlier_;
};

}  // namespace rouse::certs
