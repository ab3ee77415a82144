#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/memory/buffer.h"
#include "proxy/http/fields.h"

namespace rouse::proxy {

enum class Version : uint8_t { http10, http11, http2, tcp };

// The start of a request or a response, in a form that belongs to no version of HTTP. What
// concerns one connection or the framing is not among the fields: each codec takes it out on the
// way in, and writes its own on the way out.
struct Head {
  Version version = Version::http11;  // As it arrived.
  bool https = false;   // Of a request, once it is routed: to rouse, or to a trusted proxy.
  unsigned status = 0;  // Of a response.

  Text method;
  Text authority;  // Empty if an HTTP/1.0 client named no host.
  Text target;     // The path and the query, or "*".
  Text reason;     // The phrase that goes with the status.

  Fields fields;
  // As declared: the answer to a HEAD has a length and no body.
  std::optional<uint64_t> length;
  // Whether data or trailers may follow.
  bool has_body = false;
  // The protocol that a request asks to switch to, or that a 101 switches to. Such a request has no
  // body. After a 101 the data and the end of both directions are those of the tunnel.
  Text upgrade;

  [[nodiscard]] std::string_view path() const {
    return std::string_view(target).substr(0, target.find('?'));
  }
  [[nodiscard]] bool interim() const { return status < 200 && status != 101; }
  [[nodiscard]] size_t bytes() const {
    return method.size() + authority.size() + target.size() + fields.bytes();
  }
};

constexpr std::string_view name_of(Version version) {
  constexpr std::array names{"HTTP/1.0", "HTTP/1.1", "HTTP/2", "TCP"};
  return names.at(static_cast<size_t>(version));
}

constexpr bool status_allows_body(unsigned status) {
  return status >= 200 && status != 204 && status != 304;
}

// The usual one, for a response that has none of its own.
std::string_view reason_phrase(unsigned status);

// Those in Upgrade's list that rouse can tunnel. That leaves out h2c and TLS (RFC 2817), which only
// carry more HTTP, past the routes. Some clients offer them with every ordinary request.
Text tunnel_protocols(std::string_view upgrade);

// A number as text, without an allocation.
class Digits {
 public:
  explicit Digits(uint64_t number, int base = 10)
      : size_(static_cast<size_t>(std::to_chars(text_.begin(), text_.end(), number, base).ptr -
                                  text_.begin())) {}
  [[nodiscard]] std::string_view view() const { return {text_.data(), size_}; }

 private:
  std::array<char, 20> text_{};
  size_t size_;
};

// Whether `text` is a host with an optional port, as RFC 3986 has them.
bool is_authority(std::string_view text);

// Whether both name one host and port, under https or else under http.
bool same_authority(std::string_view a, std::string_view b, bool https);

// The host of an authority, without its port or a final dot.
std::string_view host_of(std::string_view authority);

// Adds Date to a response that lacks it, as RFC 9110 asks of whoever forwards one.
void ensure_date(Head& response);

}  // namespace rouse::proxy
