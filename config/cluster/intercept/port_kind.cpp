#include "config/cluster/intercept/port_kind.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "base/text/text.h"

namespace rouse::config {

PortKind kind_of_port(const kube::Port& port) {
  const std::string text = to_lower(port.app_protocol.empty() ? port.name : port.app_protocol);
  std::string_view rest = text;
  if (rest.starts_with("kubernetes.io/")) {
    take_until(rest, '/');
  }
  // A tunnel carries anything, so a hint of TLS anywhere wins, as in "grpc-tls".
  constexpr auto tls_words =
      std::to_array<std::string_view>({"https", "tls", "mtls", "ssl", "wss", "grpcs", "secure"});
  for (std::string_view words = rest; !words.empty();) {
    if (std::ranges::count(tls_words, take_until(words, '-')) > 0) {
      return PortKind::tls;
    }
  }
  const std::string_view protocol = take_until(rest, '-');
  if (protocol == "http" || protocol == "ws" ||
      (protocol == "grpc" && take_until(rest, '-') == "web")) {
    return PortKind::http1;
  }
  const bool http2 = protocol == "http2" || protocol == "h2c" || protocol == "grpc";
  return http2 ? PortKind::http2 : PortKind::unknown;
}

}  // namespace rouse::config
