#include "proxy/backend_pool.h"

#include "base/socket.h"
#include "proxy/tls_channel.h"

namespace rouse::proxy {

Link Dialer::dial(Channel::Handler& handler, config::Protocol protocol) const {
  auto socket = std::make_unique<Socket>(connections.loop(), address, handler);
  if (tls == nullptr) {
    return {.channel = std::move(socket)};
  }
  return {.channel = std::make_unique<TlsChannel>(connections.loop(), std::move(socket),
                                                  tls->new_session(address.ip, protocol), handler)};
}

}  // namespace rouse::proxy
