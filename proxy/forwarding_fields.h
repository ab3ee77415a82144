#pragma once

#include "proxy/head.h"
#include "proxy/stream.h"

namespace rouse::proxy {

// Tells the backend who the client is. What an untrusted client says about that is removed.
void set_forwarding_fields(Head& request, const Peer& client);

}  // namespace rouse::proxy
