#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/buffer.h"
#include "proxy/fields.h"

namespace rouse::proxy {

enum class Version : uint8_t { http10, http11 };

// The start of a request or a response, in a form that belongs to no version of HTTP. What
// concerns one connection or the framing is not among the fields: each codec takes it out on the
// way in, and writes its own on the way out.
struct Head {
  Version version = Version::http11;  // As it arrived.

  Text method;
  Text authority;  // Empty if an HTTP/1.0 client named no host.
  Text target;     // The path and the query, or "*".

  unsigned status = 0;
  Text reason;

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
  return version == Version::http10 ? "HTTP/1.0" : "HTTP/1.1";
}

// Whether `text` is a host with an optional port, as RFC 3986 has them.
bool is_authority(std::string_view text);

// The host of an authority, without its port or a final dot.
std::string_view host_of(std::string_view authority);

// Adds Date to a response that lacks it, as RFC 9110 asks of whoever forwards one.
void ensure_date(Head& response);

}  // namespace rouse::proxy
