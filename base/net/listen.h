#pragma once

#include <vector>

#include "base/descriptor.h"
#include "base/net/address.h"

namespace rouse {

struct ListeningSockets {
  SocketAddress address;  // With the port that the system chose, if 0 was asked for.
  std::vector<Descriptor> sockets;
};

// `count` sockets, among which the kernel spreads the connections to `address`. "::" takes IPv4
// too. Throws std::system_error, also if another process listens there.
// `departing` are this process's own sockets that overlap with `address` and are about to close.
ListeningSockets listen_on(SocketAddress address, size_t count,
                           const std::vector<int>& departing = {});

// How many connections wait to be accepted. 0 also if the kernel does not say.
size_t backlog_of(int listening_socket);

}  // namespace rouse
