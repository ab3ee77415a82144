#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace rouse::proxy {

// How a request ended. Each has exactly one.
enum class Reason : uint8_t {
  proxied,
  client_closed,
  bad_request,
  no_route,
  hold_full,
  hold_timeout,
  wake_failed,
  no_backend,
  backend_timeout,
  backend_error,
};

struct ReasonFacts {
  std::string_view name;
  unsigned status;
  std::string_view text;  // For the client, who is told no cause.
};

constexpr ReasonFacts facts_of(Reason reason) {
  constexpr auto facts = std::to_array<ReasonFacts>({
      {"proxied", 0, ""},
      {"client_closed", 499, ""},
      {"bad_request", 400, "The request is not acceptable"},
      {"no_route", 404, "No service has a route for this host and path"},
      {"hold_full", 503, "Too many requests are waiting for the service"},
      {"hold_timeout", 504, "The service was not ready in time"},
      {"wake_failed", 503, "The service failed to start"},
      {"no_backend", 503, "The service has no backend that accepts connections"},
      {"backend_timeout", 504, "The service did not answer in time"},
      {"backend_error", 502, "The service gave no valid answer"},
  });
  return facts.at(static_cast<size_t>(reason));
}

}  // namespace rouse::proxy
