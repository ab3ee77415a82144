#include "config/model/service.h"

#include <algorithm>

#include "base/text/text.h"
#include "config/model/route_options.h"

namespace rouse::config {

bool Service::operator==(const Service& /*other*/) const = default;

bool Service::speaks_http() const {
  return takes_a_share ||
         (tenancy ? tenancy->routed : !std::ranges::all_of(routes, &Route::passthrough));
}

std::optional<std::string> Service::server_name() const {
  if (tls && tls->server_name) {
    return tls->server_name;
  }
  if (const auto* kubernetes = std::get_if<Kubernetes>(&driver)) {
    return kubernetes->service + "." + kubernetes->namespace_name + ".svc";
  }
  if (std::holds_alternative<Process>(driver)) {
    return "localhost";
  }
  const auto* commands = std::get_if<Commands>(&driver);
  const std::vector<HostPort> endpoints =
      commands != nullptr ? std::vector{commands->endpoint} : std::get<Static>(driver).endpoints;
  std::optional<std::string> shared;
  for (const HostPort& endpoint : endpoints) {
    if (Ip::parse(endpoint.host)) {
      continue;
    }
    std::string host = endpoint.path.empty() ? to_lower(endpoint.host) : "localhost";
    if (host.ends_with('.')) {
      host.pop_back();
    }
    if (shared && *shared != host) {
      return std::nullopt;
    }
    shared = std::move(host);
  }
  return shared;
}

}  // namespace rouse::config
