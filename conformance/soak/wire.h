#pragma once

#include <string>
#include <string_view>

#include "conformance/support/harness/message.h"

// What the soak's clients and backends agree on.
//
// A call names itself in X-Id. A WebSocket or gRPC call has its messages echoed. Any other is read
// to its end, and gets X-Lines lines of X-Size bytes or more, each X-Pause milliseconds late.
//
// A request for /work starts a job of X-Pause milliseconds, which /busy tells of. One for /auth is
// forward auth's call. It answers with the id in X-User, and the calls to login.test go by that.
namespace rouse::conformance {

// The user "soak" with the password "right", which is also the key.
inline constexpr const char* soak_credentials = "Basic c29hazpyaWdodA==";

inline std::string reply_line(const std::string& id, const Digest& body, size_t index,
                              size_t size) {
  return id + " " + std::to_string(index) + " " + std::to_string(body.size) + " " +
         std::to_string(body.hash) + " " + pattern(size, index) + "\n";
}

// A whole text message of under 126 bytes, as a server sends it.
inline std::string websocket_frame(std::string_view text) {
  return std::string{'\x81', static_cast<char>(text.size())} + std::string(text);
}

// Masks a text, or takes the mask off.
inline std::string websocket_masked(std::string text, std::string_view key) {
  for (size_t i = 0; i < text.size(); ++i) {
    text[i] = static_cast<char>(text[i] ^ key[i % key.size()]);
  }
  return text;
}

}  // namespace rouse::conformance
