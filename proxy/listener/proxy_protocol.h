#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/net/address.h"

namespace rouse::proxy {

// What HAProxy's PROXY protocol, version 1 or 2, puts before a connection's own bytes.
struct ProxyHeader {
  enum class Verdict : uint8_t { incomplete, valid, invalid };

  Verdict verdict = Verdict::invalid;
  size_t size = 0;
  std::optional<Ip> client;  // Unset for the proxy's own connection, or an unknown one.
};

ProxyHeader parse_proxy_header(std::string_view bytes);

}  // namespace rouse::proxy
