#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace rouse::proxy {

// The timeouts and limits at which rouse ends a request or a connection.
enum class Cut : uint8_t {
  request_head,
  client_idle,
  header_bytes,
  connect,
  first_byte,
  stream_idle,
  drain,
  hold_timeout,
  hold_requests,
  held_bytes,
  buffer_bytes,
  connections,
  route_request,
  route_attempt,
};

inline constexpr auto cut_settings = std::to_array<std::string_view>(
    {"timeouts.request_head", "timeouts.client_idle", "limits.header_bytes", "timeouts.connect",
     "timeouts.first_byte", "timeouts.stream_idle", "timeouts.drain", "hold.timeout",
     "hold.requests", "limits.held_bytes", "limits.buffer_bytes", "limits.connections",
     "timeouts.request", "timeouts.backendRequest"});

}  // namespace rouse::proxy
