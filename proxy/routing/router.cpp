#include "proxy/routing/router.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.h"
#include "base/text/url_path.h"
#include "proxy/filters/forwarding_fields.h"
#include "proxy/routing/quiet_rules.h"

namespace rouse::proxy {
namespace {

// By rouse's own word, or by that of a trusted proxy in front of it.
bool came_over_https(const Head& request) {
  std::string_view protocols = request.fields.find(FieldKind::forwarded_proto).value_or("");
  const std::string_view first = trim(take_until(protocols, ','));
  return equal_ignoring_case(first, "https") || equal_ignoring_case(first, "wss");
}

std::string_view without_final_slashes(std::string_view path) {
  return path.substr(0, path.find_last_not_of('/') + 1);
}

}  // namespace

std::variant<Router::Forward, LocalReply> Router::route(Head& request,
                                                        const ClientInfo& client_info) const {
  if (request.version == Version::tcp) {
    return route_tunnel(request, client_info);
  }
  if (client_info.listener->tls && !client_info.secure) {
    return LocalReply{.reason = Reason::bad_request,
                      .detail = "plain HTTP was sent to a TLS port, so use https://"};
  }
  std::string storage;
  const auto path = normalize_path(request.path(), storage);
  if (!path || request.target.find('#') != Text::npos) {
    return LocalReply{.reason = Reason::bad_request,
                      .detail = "the path has a dot segment or a fragment"};
  }
  if (client_info.listener->health_path == *path) {
    return *ready ? LocalReply{.reason = Reason::health, .detail = "ready"}
                  : LocalReply{.reason = Reason::health, .status = 503, .detail = "not ready"};
  }
  set_forwarding_fields(request, client_info);
  const RouteTable::Match* match = table->find(request.authority, *path, request.fields);
  using Cause = config::ClosedRoute::Cause;
  if (match == nullptr || match->closed == Cause::not_served) {
    return LocalReply{.reason = Reason::no_route};
  }
  if (match->closed) {
    return LocalReply{.reason = Reason::no_backend, .retry_after = 1s};
  }
  activator::Gate* gate = gates[match->service];
  const config::Service& service = gate->settings();
  if (service.redirect_https && !client_info.secure && !came_over_https(request) &&
      !path->starts_with("/.well-known/acme-challenge/")) {
    LocalReply answer = redirect(request);
    answer.gate = gate;
    return answer;
  }
  return Forward{
      .gate = gate,
      .stripped_prefix = service.strip_prefix ? without_final_slashes(match->route->path) : "",
      .quiet_rule = find_quiet_rule(service.quiet, request, *path)};
}

std::variant<Router::Forward, LocalReply> Router::route_tunnel(
    const Head& request, const ClientInfo& client_info) const {
  if (const auto& name = client_info.listener->tcp) {
    const auto name_of = [](const activator::Gate* gate) -> auto& { return gate->settings().name; };
    // A reload may have removed it since the accept.
    if (const auto found = std::ranges::lower_bound(gates, *name, {}, name_of);
        found != gates.end() && name_of(*found) == *name) {
      return Forward{.gate = *found};
    }
  } else if (const auto* match = table->find_passthrough(request.authority)) {
    return Forward{.gate = gates[match->service]};
  }
  return LocalReply{.reason = Reason::no_route};
}

// A client that used the default port reaches rouse through something that maps the default ports.
// One that named a port has come to a listener directly, and needs the TLS listener's.
LocalReply Router::redirect(const Head& request) const {
  const std::string_view authority = request.authority;
  if (authority.empty()) {
    return {.reason = Reason::bad_request, .detail = "it names no host to redirect to"};
  }
  const std::string_view host = host_of(authority);
  const bool named_port =
      authority.find(':', host.size()) != std::string_view::npos && !authority.ends_with(":80");
  const uint16_t port = named_port ? https_port.value_or(443) : 443;
  return {
      .reason = Reason::redirect,
      .location = fmt::format("https://{}{}{}", host, port == 443 ? "" : fmt::format(":{}", port),
                              request.target == "*" ? "/" : std::string_view(request.target))};
}

void strip_prefix(Head& request, std::string_view prefix) {
  // By segments, since the target may spell the prefix with escapes.
  size_t end = 0;
  for (auto segments = std::ranges::count(prefix, '/'); segments > 0; --segments) {
    end = std::min(request.target.find_first_of("/?", end + 1), request.target.size());
  }
  const bool path_remains = end < request.target.size() && request.target[end] == '/';
  request.target.replace(0, end, path_remains ? "" : "/");

  constexpr std::string_view name = "X-Forwarded-Prefix";
  Text whole(without_final_slashes(request.fields.find(name).value_or("")));
  request.fields.remove_if([name](const Field& f) { return equal_ignoring_case(f.name, name); });
  request.fields.add(name, whole.append(prefix));
}

}  // namespace rouse::proxy
