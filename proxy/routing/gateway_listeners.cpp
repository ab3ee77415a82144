#include "proxy/routing/gateway_listeners.h"

#include <utility>

#include "certs/client_certificate.h"
#include "certs/server_tls.h"
#include "certs/wall_clock.h"
#include "proxy/filters/access/client_certificate.h"

namespace rouse::proxy {
namespace {

// Its handshake may be older than the policy, and its certificate may have expired since.
bool has_valid_certificate(const ClientInfo& connection, const certs::ServerPolicy& policy) {
  return policy.clients && connection.certificate &&
         !connection.certificate->fault(policy.clients, certs::wall_time());
}

}  // namespace

// Two that have one host are both closed, so it does not matter which stays.
ListenerRoutes& GatewayListeners::add(const config::GatewayListener& settings,
                                      std::shared_ptr<const certs::ServerTls> tls) {
  const Mode mode = settings.mode;
  if (mode == Mode::http) {
    first_reception_ = Reception::Kind::http;
  } else {
    first_reception_ = mode == Mode::tcp ? Reception::Kind::tunnel : Reception::Kind::by_name;
  }
  Listener& listener = listeners_[settings.host];
  listener.mode = mode;
  listener.closed = settings.closed || (!tls && (mode == Mode::https || mode == Mode::tls));
  listener.tls = std::move(tls);
  return listener.routes;
}

Reception GatewayListeners::receive(std::optional<std::string_view> server_name) const {
  if (!server_name) {
    return {.kind = first_reception_};
  }
  const Listener* listener = listeners_.find(*server_name);
  if (listener == nullptr || listener->closed) {
    return {};
  }
  if (listener->mode == Mode::https) {
    return {.kind = Reception::Kind::http, .tls = listener->tls};
  }
  if (listener->routes.find_tunnel(*server_name) == nullptr) {
    return {};
  }
  return {.kind = Reception::Kind::tunnel, .tls = listener->tls};
}

std::vector<const Route*> GatewayListeners::certificate_routes(std::string_view server_name) const {
  const Listener* listener = listeners_.find(server_name);
  return listener != nullptr ? listener->routes.certificate_routes(server_name)
                             : std::vector<const Route*>();
}

std::variant<const ListenerRoutes*, LocalReply> GatewayListeners::routes_for(
    Request& request) const {
  const ClientInfo& connection = request.connection;
  if (!connection.secure && first_reception_ == Reception::Kind::by_name) {
    return plain_http_refusal();
  }
  const Listener* listener = listeners_.find(request.head.authority);
  if (listener == nullptr) {
    return LocalReply{.reason = Reason::no_route};
  }
  // A browser reuses a connection for any name in its certificate. 421 makes it open another.
  if (connection.secure &&
      (listener->mode != Mode::https || listener != listeners_.find(connection.server_name))) {
    return LocalReply{.reason = Reason::misdirected};
  }
  if (listener->closed) {
    return LocalReply{.reason = Reason::no_route};
  }
  if (connection.secure && has_valid_certificate(connection, listener->tls->policy())) {
    tell_of_holder(connection.certificate->holder(), request.head.fields);
  } else if (connection.secure && listener->tls->policy().requires_certificate) {
    return LocalReply{.reason = Reason::misdirected,
                      .detail = "this one has no valid client certificate"};
  }
  return &listener->routes;
}

const Route* GatewayListeners::find_tunnel(const ClientInfo& connection) const {
  const Listener* listener = listeners_.find(connection.server_name);
  if (listener == nullptr || listener->closed ||
      connection.secure != (listener->mode == Mode::tls)) {
    return nullptr;
  }
  return listener->routes.find_tunnel(connection.server_name);
}

}  // namespace rouse::proxy
