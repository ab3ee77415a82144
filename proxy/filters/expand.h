#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "config/model/template.h"
#include "proxy/http/local_reply.h"
#include "proxy/http/request.h"

// Fills in a template. The URL's variables give the request as it arrived, before any rewrite.
namespace rouse::proxy {

// A template can repeat a long variable many times, so there is no result beyond this size. The
// request must then be refused.
inline constexpr size_t longest_expansion = size_t{64} << 10;

// For a header's value. No variable brings a control character into it.
std::optional<Text> expand_field(const config::Template& text, const Request& request);

// For a URL, or a path with a query. Each variable is escaped for the part in which it stands, and
// nothing from the request's path or query can choose the site that the URL leads to.
std::optional<std::string> expand_url(const config::Template& url, const Request& request);

inline LocalReply url_too_long() {
  return {.reason = Reason::bad_request,
          .status = 414,
          .detail = "a URL that its route makes of it is too long"};
}

inline bool came_over_https(const Request& request) { return request.head.https; }
inline std::string_view scheme_of(const Request& request) {
  return came_over_https(request) ? "https" : "http";
}

}  // namespace rouse::proxy
