#pragma once

#include <cstddef>

#include "config/model/fwd.h"

namespace rouse::app {

inline constexpr size_t admin_connections = 64;

struct ConnectionLimits {
  size_t clients;
  size_t backends;
};

// The most private ports that rouse listens on, if it may have that many open files.
size_t room_for_private_ports(size_t descriptors);

// Divides the open files that rouse may have, so that traffic cannot take those which it needs to
// start and probe backends, to reload, and to answer on its admin port.
ConnectionLimits connection_limits(const config::Config& config, size_t workers,
                                   size_t descriptors);

}  // namespace rouse::app
