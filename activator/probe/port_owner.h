#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/net/address.h"

namespace rouse::activator {

// The name of the process that each `process` backend descends from. It has no "rouse" in it, so
// that `pkill -9 rouse` leaves the supervisors to clean up.
inline constexpr const char* supervisor_name = "backend-keeper";

// Names what listens at a local address, if that is known not to be the backend under `supervisor`:
// "process 12 (node), which is another service's backend". Otherwise it is empty. To descend from
// something else is no proof, since a daemon such as Docker's listens on a command's behalf.
//
// It reads /proc, so call it off the loop.
std::string foreign_listener(SocketAddress address, pid_t supervisor);

// Where the backend under `supervisor` listens for TCP. This reads /proc too.
std::vector<SocketAddress> listeners_under(pid_t supervisor);

// The user who has opened a TCP connection, if its client is on this machine and still has it.
// Unset for one that rouse has opened for somebody else.
std::optional<uid_t> user_of_client(SocketAddress client, SocketAddress server);

}  // namespace rouse::activator
