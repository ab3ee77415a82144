#include "proxy/routing/router.h"

#include <algorithm>
#include <string>
#include <utility>

#include "activator/gate/caller_check.h"
#include "base/text/text.h"
#include "certs/acme/challenges.h"
#include "config/model/listener.h"
#include "config/model/service.h"
#include "proxy/filters/forwarding_headers.h"
#include "proxy/routing/auth_route.h"

namespace rouse::proxy {
namespace {

// Asking takes a lock, so a busy connection does not ask for each request.
constexpr Duration caller_verdict_lifetime = 250ms;

// A load balancer may ask under any host, so only a route for that very host and path wins. And
// none does for an address, which a wildcard such as "*.0.0.1" could otherwise claim.
bool asks_for_health(const Request& request, const Route* route) {
  const std::string_view path = request.canonical_path();
  return request.connection.listener->health_path == path &&
         (route == nullptr || route->route.host.empty() || route->route.path != path ||
          Ip::parse(host_of(request.head.authority)));
}

// By the word of a trusted proxy: anyone else's has been replaced by now.
bool was_forwarded_from_https(const Head& request) {
  std::string_view protocols = request.fields.find(FieldKind::forwarded_proto).value_or("");
  const std::string_view first = trim(take_until(protocols, ','));
  return equal_ignoring_case(first, "https") || equal_ignoring_case(first, "wss");
}

LocalReply ambiguous_path_reply() {
  return {.reason = Reason::bad_request, .detail = "the path has a dot segment or a fragment"};
}

}  // namespace

std::variant<Router::Match, LocalReply> Router::match(Request& request,
                                                      SlowMatchAllowance& allowance) const {
  const ClientInfo& connection = request.connection;
  if (!connection.listener->private_port.empty()) {
    return match_privately(request, allowance);
  }
  if (request.is_tunnel()) {
    return match_tunnel(request);
  }
  apply_forwarding_headers(request, trusted_proxies);
  request.head.https =
      connection.secure || (connection.trusted && was_forwarded_from_https(request.head));
  if (connection.listener->tls && !connection.secure) {
    return plain_http_refusal();
  }
  if (!request.canonicalize_path()) {
    return ambiguous_path_reply();
  }
  if (!connection.listener->gateway_port.empty()) {
    return match_at_gateway(request, allowance, request.arrival);
  }
  if (auto body =
          challenges != nullptr ? challenges->body_for(request.canonical_path()) : std::nullopt) {
    return LocalReply{.reason = Reason::acme_challenge,
                      .status = body->empty() ? 404U : 200U,
                      .body = std::move(body)};
  }
  const HostRoutes& host = table->find_host(request.head.authority);
  MatchBudget budget(allowance, request.arrival);
  HostRoutes::Found found = host.find(request, budget);
  if (asks_for_health(request, found.route)) {
    return *ready ? LocalReply{.reason = Reason::health, .detail = "ready"}
                  : LocalReply{.reason = Reason::health, .status = 503, .detail = "not ready"};
  }
  // A browser reuses a connection for any name in its certificate. 421 makes it open another.
  if (connection.secure && host.passthrough() != nullptr) {
    return LocalReply{.reason = Reason::misdirected};
  }
  return match_found(std::move(found), request, budget);
}

std::variant<Router::Match, LocalReply> Router::match_again(Request& request,
                                                            SlowMatchAllowance& allowance,
                                                            Instant now) const {
  if (request.came_to_gateway()) {
    return match_at_gateway(request, allowance, now);
  }
  const std::string& port = request.connection.listener->private_port;
  const RouteTable::Scope* scope = port.empty() ? nullptr : table->find_scope(port);
  if (!port.empty() && scope == nullptr) {
    return LocalReply{.reason = Reason::no_backend, .retry_after = 1s};
  }
  const HostRoutes& host =
      scope != nullptr ? scope->routes : table->find_host(request.head.authority);
  MatchBudget budget(allowance, now);
  return match_found(host.find(request, budget), request, budget);
}

std::variant<Router::Match, LocalReply> Router::match_model(const HostRoutes& host,
                                                            const Route& route, Request& request,
                                                            SlowMatchAllowance& allowance,
                                                            Instant now) const {
  MatchBudget budget(allowance, now);
  const ListenerRoutes* listener = table->listener_of(route);
  return match_found(listener != nullptr ? listener->confirm(host, route, request, budget)
                                         : host.confirm(route, request, budget),
                     request, budget);
}

std::variant<Router::Match, LocalReply> Router::match_at_gateway(Request& request,
                                                                 SlowMatchAllowance& allowance,
                                                                 Instant now) const {
  auto routes =
      table->find_gateway_port(request.connection.listener->gateway_port).routes_for(request);
  if (auto* reply = std::get_if<LocalReply>(&routes)) {
    return std::move(*reply);
  }
  MatchBudget budget(allowance, now);
  return match_found(std::get<const ListenerRoutes*>(routes)->find(request, budget), request,
                     budget);
}

// The caller meant the pods, not a proxy. So unless the port has a guard to keep, they get what
// they would have got without rouse.
std::variant<Router::Match, LocalReply> Router::match_privately(
    Request& request, SlowMatchAllowance& allowance) const {
  const config::Listener& listener = *request.connection.listener;
  if (!still_admits(request.connection, request.arrival)) {
    return LocalReply{.reason = Reason::forbidden};
  }
  if (listener.tcp) {
    return match_tunnel_to(*listener.tcp);
  }
  const RouteTable::Scope* scope = table->find_scope(listener.private_port);
  if (scope == nullptr) {
    return LocalReply{.reason = Reason::no_backend, .retry_after = 1s};
  }
  if (request.is_tunnel()) {
    return scope->guarded ? LocalReply{.reason = Reason::forbidden}
                          : match_tunnel_to(scope->service);
  }
  if (scope->guarded) {
    apply_forwarding_headers(request, {});
  } else {
    extend_forwarded_for(request);
  }
  if (!request.canonicalize_path() && scope->guarded) {
    return ambiguous_path_reply();
  }
  MatchBudget budget(allowance, request.arrival);
  return match_found(scope->routes.find(request, budget), request, budget);
}

// Without rouse a connection would end with the pod that it led to. This one outlives pods, and so
// must not outlive the policies too. One that has been let in keeps the benefit of the doubt.
bool Router::still_admits(ClientInfo& connection, Instant now) const {
  using enum activator::CallerCheck::Standing;
  const std::string& port = connection.listener->private_port;
  if (port.empty() || !callers || now < connection.admitted_at + caller_verdict_lifetime) {
    return true;
  }
  const activator::CallerCheck::Verdict verdict =
      callers->judge(port, connection.listener->address.port, connection.ip);
  if (verdict.standing == refused) {
    callers->note_refusal(port, connection.ip, verdict.reason);
    return false;
  }
  connection.admitted_at = now;
  if (verdict.standing != unknown) {
    connection.member = verdict.standing == member;
  }
  return true;
}

std::variant<Router::Match, LocalReply> Router::match_found(HostRoutes::Found found,
                                                            const Request& request,
                                                            const MatchBudget& budget) const {
  auto& [route, objection, models] = found;
  if (models.host != nullptr) {
    return Match{.route = nullptr, .gate = nullptr, .models = std::move(models)};
  }
  const ClientInfo& connection = request.connection;
  if (objection == HostRoutes::Objection::too_costly) {
    return budget.refusal(414, "its URL is too long for the routes of this host");
  }
  if (objection == HostRoutes::Objection::evades_guard) {
    return LocalReply{.reason = Reason::no_route,
                      .detail = "in this spelling it could be taken for a guarded one"};
  }
  if (route != nullptr && connection.guarded != nullptr) {
    if (const auto fault = fault_as_auth_route(*route, *connection.guarded); !fault.empty()) {
      return LocalReply{.reason = Reason::no_route, .detail = fault};
    }
  }
  return match_for(route);
}

std::variant<Router::Match, LocalReply> Router::match_for(const Route* route) const {
  if (route == nullptr || route->action == Route::Action::refuse) {
    return LocalReply{.reason = Reason::no_route};
  }
  const bool forwards = route->action == Route::Action::forward;
  return Match{.route = route,
               .gate = forwards ? &(*gates)[route->service_index]->on(worker) : nullptr};
}

std::variant<Router::Match, LocalReply> Router::match_tunnel(const Request& request) const {
  if (const auto& name = request.connection.listener->tcp) {
    return match_tunnel_to(*name);
  }
  if (const std::string& port = request.connection.listener->gateway_port; !port.empty()) {
    return match_for(table->find_gateway_port(port).find_tunnel(request.connection));
  }
  return match_for(find_passthrough(request.head.authority));
}

// A reload may have removed the service since the accept.
std::variant<Router::Match, LocalReply> Router::match_tunnel_to(std::string_view service) const {
  if (activator::Gate* gate = gate_of(service)) {
    return Match{.route = table->find_tunnel(service), .gate = gate};
  }
  return LocalReply{.reason = Reason::no_route};
}

activator::Gate* Router::gate_of(std::string_view service) const {
  const auto found =
      std::ranges::lower_bound(*gates, service, std::less(), &activator::GateSet::name);
  return found != gates->end() && (*found)->name() == service ? &(*found)->on(worker) : nullptr;
}

const Route* Router::find_passthrough(std::string_view server_name) const {
  return is_authority(server_name) ? table->find_host(server_name).passthrough() : nullptr;
}

}  // namespace rouse::proxy
