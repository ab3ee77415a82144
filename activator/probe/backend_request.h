#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/net/address.h"
#include "base/net/http_client.h"

namespace rouse::activator {

// A GET of rouse's own to one backend. Its certificate is not verified, as the kubelet's probes do
// not verify it.
inline HttpRequest backend_request(const SocketAddress& address, bool tls,
                                   const std::optional<std::string>& server_name,
                                   std::string_view path) {
  const uint16_t usual_port = tls ? 443 : 80;
  const HostPort host{.host = server_name.value_or(address.path ? "localhost" : address.ip.text()),
                      .port = address.path ? usual_port : address.port};
  HttpRequest request{.url = fmt::format("{}://{}{}{}", tls ? "https" : "http", host.text(),
                                         path.starts_with('/') ? "" : "/", path),
                      .tls = {.verify = false}};
  if (address.path) {
    request.unix_socket = address.path;
  } else {
    request.connect_to = address.text();
  }
  return request;
}

}  // namespace rouse::activator
