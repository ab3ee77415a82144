#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "config/model/gateway_port.h"
#include "proxy/http/local_reply.h"
#include "proxy/http/request.h"
#include "proxy/routing/host_index.h"
#include "proxy/routing/listener_routes.h"

namespace rouse::proxy {

// The listeners of one port of a Gateway, and which of them takes a connection or a request. A
// connection may outlive the listener that took it, so each of its requests asks again.
class GatewayListeners {
 public:
  // Gives null for a listener that ends no TLS, or cannot.
  using MakeTls = std::function<std::shared_ptr<const certs::ServerTls>(
      const config::GatewayPort&, const config::GatewayListener&)>;

  // Returns the place for its routes.
  ListenerRoutes& add(const config::GatewayListener& settings,
                      std::shared_ptr<const certs::ServerTls> tls);

  // As in Acceptor.
  [[nodiscard]] Reception receive(std::optional<std::string_view> server_name) const;
  [[nodiscard]] std::vector<const Route*> certificate_routes(std::string_view server_name) const;

  // Where the listener checks clients' certificates, the request is given the holder of a valid
  // one.
  [[nodiscard]] std::variant<const ListenerRoutes*, LocalReply> routes_for(Request& request) const;
  // Null if there is none.
  [[nodiscard]] const Route* find_tunnel(const ClientInfo& connection) const;

 private:
  using Mode = config::GatewayListener::Mode;

  struct Listener {
    Mode mode;
    bool closed;
    std::shared_ptr<const certs::ServerTls> tls;
    ListenerRoutes routes;
  };

  HostIndex<Listener> listeners_;
  Reception::Kind first_reception_ = Reception::Kind::refusal;
};

}  // namespace rouse::proxy
