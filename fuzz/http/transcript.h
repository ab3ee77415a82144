#pragma once

#include <deque>
#include <string>

#include "fuzz/http/witness.h"
#include "proxy/testing/far_end.h"
#include "proxy/testing/message.h"

// Compares the bytes at the far ends with what rouse took them for.
namespace rouse::fuzz {

using proxy::test::FarEnd;
using proxy::test::Reading;

using Testimonies = std::deque<Testimony>;

bool speaks_http2(const FarEnd& backend);
Reading requests_at(const FarEnd& backend);

// With `quiet`, rouse may have written into a WebSocket.
void check_backends(const std::deque<FarEnd>& backends, const Testimonies& seen, bool quiet);
void check_client(const FarEnd& client, const std::string& address, const Testimonies& seen);

enum class Delivery : uint8_t { some, all };
void check_tunnels(const std::deque<FarEnd>& clients, const std::deque<FarEnd>& backends,
                   Delivery delivery);

}  // namespace rouse::fuzz
