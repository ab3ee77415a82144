#pragma once

#include <string>
#include <string_view>

// Over HTTP/1.1 a WebSocket's handshake has a key and its proof (RFC 6455, 4), and over HTTP/2 it
// has neither (RFC 8441, 5). Between the two, rouse plays the missing side.
namespace rouse::proxy::http2 {

std::string new_websocket_key();
std::string websocket_accept(std::string_view key);

}  // namespace rouse::proxy::http2
