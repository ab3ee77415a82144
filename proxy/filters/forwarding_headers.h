#pragma once

#include <span>

#include "proxy/http/request.h"

namespace rouse::proxy {

// Finds the client's address, and tells the backend of it. What an untrusted client says about
// itself is removed. If a trusted proxy names a client by something that is no address, the
// client's address is the unspecified one, "::".
//
// Unlike other filters it comes before the match, since a route can match these headers.
void apply_forwarding_headers(Request& request, std::span<const Cidr> trusted_proxies);

// Adds the connection's peer to X-Forwarded-For. It believes none of the headers, but leaves them.
void extend_forwarded_for(Request& request);

}  // namespace rouse::proxy
