#include "base/net/relay_mark.h"

#include <netinet/in.h>

#include <atomic>

#include "base/net/local_addresses.h"
#include "base/net/socket.h"

namespace rouse {
namespace {

std::atomic<uint16_t>& marked_port() {
  static std::atomic<uint16_t> port = 0;
  return port;
}

}  // namespace

void mark_connections_to(uint16_t local_port) { marked_port() = local_port; }

void mark_if_wanted(int socket, const SocketAddress& peer) {
  if (peer.port == marked_port() && is_local_to_rouse(peer.ip)) {
    set_option(socket, IPPROTO_IP, IP_TOS, relay_mark);  // An IPv6 socket takes it too.
  }
}

}  // namespace rouse
