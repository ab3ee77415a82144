#pragma once

#include "proxy/http/head.h"
#include "proxy/http/stream.h"

namespace rouse::proxy {

// Tells the backend who the client is. What an untrusted client says about that is removed.
void set_forwarding_fields(Head& request, const ClientInfo& client);

}  // namespace rouse::proxy
