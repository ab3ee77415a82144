#pragma once

#include <cstdint>

#include "base/net/address.h"

// The kernel calls a connection that rouse opens for a client rouse's own. So that the admin port
// can tell, each that leads there is marked. The mark is on the socket, where sock_diag shows it,
// and so also holds for a process from before an upgrade.
namespace rouse {

// An IP_TOS value. Its code point, 3, is one of those that RFC 2474 leaves for local use.
inline constexpr uint8_t relay_mark = 3U << 2U;

// For the whole process.
void mark_connections_to(uint16_t local_port);
void mark_if_wanted(int socket, const SocketAddress& peer);

}  // namespace rouse
