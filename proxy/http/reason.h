#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace rouse::proxy {

// How a request ended. Each has exactly one.
enum class Reason : uint8_t {
  proxied,
  quiet,
  client_closed,
  health,
  acme_challenge,
  bad_request,
  no_route,
  model_not_found,
  model_list,
  misdirected,
  redirect,
  fixed_status,
  preflight,
  forbidden,
  unauthorized,
  rate_limited,
  too_large,
  asleep,
  waking,
  hold_full,
  hold_timeout,
  wake_failed,
  no_backend,
  backend_timeout,
  backend_error,
  overloaded,
};

enum class GrpcStatus : uint8_t {
  cancelled = 1,
  deadline_exceeded = 4,
  permission_denied = 7,
  resource_exhausted = 8,
  unimplemented = 12,
  internal = 13,
  unavailable = 14,
  unauthenticated = 16,
};

struct ReasonFacts {
  std::string_view name;
  unsigned status;
  GrpcStatus grpc_status;
  std::string_view text;  // For the client, who is not told what went wrong behind rouse.
};

inline constexpr auto reason_facts = [] {
  using enum GrpcStatus;
  return std::to_array<ReasonFacts>({
      {"proxied", 0, internal, ""},
      {"quiet", 0, internal, ""},
      {"client_closed", 499, cancelled, ""},
      {"health", 200, unimplemented, "rouse"},
      {"acme_challenge", 200, unimplemented, "This path is an ACME challenge"},
      {"bad_request", 400, internal, "The request is not acceptable"},
      {"no_route", 404, unimplemented, "No service has a route for this host and path"},
      {"model_not_found", 404, unimplemented, "The model was not found"},
      {"model_list", 200, unimplemented, "This path lists models"},
      {"misdirected", 421, unavailable, "This host needs a TLS connection of its own"},
      {"redirect", 308, unimplemented, "The service is at another URL"},
      {"fixed_status", 404, unimplemented, "The route has a fixed answer"},
      {"preflight", 204, unimplemented, ""},
      {"forbidden", 403, permission_denied, "Access is denied"},
      {"unauthorized", 401, unauthenticated, "The service needs valid credentials"},
      {"rate_limited", 429, resource_exhausted, "Too many requests have come from this address"},
      {"too_large", 413, resource_exhausted, "The request's body is too large"},
      {"asleep", 503, unavailable, "The service is asleep"},
      {"waking", 503, unavailable, "The service is starting"},
      {"hold_full", 503, unavailable, "Too many requests are waiting for the service"},
      {"hold_timeout", 504, deadline_exceeded, "The service was not ready in time"},
      {"wake_failed", 503, unavailable, "The service failed to start"},
      {"no_backend", 503, unavailable, "The service has no backend that accepts connections"},
      {"backend_timeout", 504, deadline_exceeded, "The service did not answer in time"},
      {"backend_error", 502, unavailable, "The service gave no valid answer"},
      {"overloaded", 503, unavailable, "The proxy has no room for this request"},
  });
}();

constexpr const ReasonFacts& facts_of(Reason reason) {
  return reason_facts.at(static_cast<size_t>(reason));
}

}  // namespace rouse::proxy
