#include "proxy/filters/rewriting/redirect_https.h"

#include <fmt/core.h>

#include "proxy/filters/expand.h"

namespace rouse::proxy {

Filter::Verdict RedirectHttps::on_request(Request& request, Context& /*context*/) const {
  const Head& head = request.head;
  if (came_over_https(request) ||
      request.canonical_path().starts_with("/.well-known/acme-challenge/")) {
    return Continue{};
  }
  const std::string_view authority = head.authority;
  if (authority.empty()) {
    return LocalReply{.reason = Reason::bad_request, .detail = "it names no host to redirect to"};
  }
  // A client that used the default port reaches rouse through something that maps the default
  // ports. One that named a port has come to a listener directly, and needs the TLS listener's.
  // A Gateway has an address of its own, at which that is not.
  const std::string_view host = host_of(authority);
  const bool named_port =
      authority.find(':', host.size()) != std::string_view::npos && !authority.ends_with(":80");
  const uint16_t port = named_port && !request.came_to_gateway() ? https_port_ : 443;
  return LocalReply{
      .reason = Reason::redirect,
      .detail = "it is only served over TLS",
      .location = fmt::format("https://{}{}{}", host, port == 443 ? "" : fmt::format(":{}", port),
                              head.target == "*" ? "/" : std::string_view(head.target))};
}

}  // namespace rouse::proxy
