#pragma once

#include <optional>
#include <string_view>

#include "base/memory/buffer.h"

namespace rouse::proxy {

inline constexpr char tls_handshake_record = 22;

// Finds the server name in a TLS ClientHello, however that is split into records and packets.
class ClientHelloReader {
 public:
  // `bytes` is all that the client has sent. Unset while more is needed. Empty if there is no name,
  // or no ClientHello of at most 128 KiB on the wire; refusing that is left to TLS itself.
  std::optional<std::string_view> server_name(std::string_view bytes);
  // Once that has given a name: whether it is a CA that has come for a TLS-ALPN-01 challenge.
  [[nodiscard]] bool asks_for_challenge() const;

 private:
  Buffer message_;
  size_t joined_ = 0;  // Of `bytes`.
};

}  // namespace rouse::proxy
