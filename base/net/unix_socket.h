#pragma once

#include "base/descriptor.h"
#include "base/net/address.h"

namespace rouse {

// A non-blocking connection, which is made at once or not at all. Sets errno on failure: EAGAIN if
// the listener's backlog is full, and EPERM if it is not the user's that `path` asks for.
Descriptor connect_unix(UnixPath path);

// Whether the peer of a connected socket is the user that `path` asks for, if it asks for one.
bool has_rightful_listener(int socket, UnixPath path);

}  // namespace rouse
