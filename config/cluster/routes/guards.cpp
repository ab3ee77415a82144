#include "config/cluster/routes/guards.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <utility>

#include "base/net/local_addresses.h"
#include "config/diagnostics.h"
#include "config/formats/auth_url.h"

namespace rouse::config {
namespace {

// The filter judges the address that it dials. This only tells of the plain cases beforehand.
bool names_own_machine(const std::string& host) {
  const std::optional<Ip> ip = Ip::parse(host);
  return ip ? is_local_to_rouse(*ip) : host == "localhost";
}

}  // namespace

std::string fault_in_guards(const Settings& of_service, const Readings& readings) {
  if (!of_service.closed_by.empty()) {
    return fmt::format("its annotation {} is faulty", quote("rouse/" + of_service.closed_by));
  }
  if (of_service.route != readings.of_defaults().route) {
    return "it has rouse/regex, methods, query, model or tls: passthrough, which belong on an "
           "Ingress";
  }
  return {};
}

// On a route for any host, "$host" in the URL would let a client choose its own judge.
std::string fault_in_auth_url(const RouteOptions& options, const std::string& route_host) {
  if (!options.auth || !options.auth->forward) {
    return {};
  }
  try {
    const AuthUrl url = parse_auth_url(options.auth->forward->url, route_host);
    const bool is_own = options.auth->forward->of_tenant && url.server &&
                        names_own_machine(url.server->address.host);
    return is_own ? "leads to rouse's own machine" : "";
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

Standing fill_auth_secrets(Auth& auth, SecretFinder& secrets, const kube::Reference& owner,
                           SecretUse::Purpose users) {
  Standing worst = Standing::served;
  const auto fill = [&](Contents& contents, SecretUse::Purpose purpose) {
    worst = std::min(worst, secrets.fill(contents, purpose, owner));
  };
  if (auth.basic) {
    fill(auth.basic->users, users);
  }
  if (auth.keys) {
    fill(auth.keys->keys, SecretUse::Purpose::key_list);
  }
  if (auth.client_certificate) {
    fill(auth.client_certificate->ca, SecretUse::Purpose::authorities);
  }
  return worst;
}

RouteEntry closed_route(Route route, Standing standing) {
  // A 404 could be a lie. With a fixed status, the route still guards its path.
  static const SharedValue unavailable(RouteOptions{.fixed_status = 503});
  const bool is_pending = standing == Standing::pending;
  route.options = is_pending ? unavailable : SharedValue<RouteOptions>();
  return {.route = std::move(route),
          .action = is_pending ? RouteEntry::Action::no_backend : RouteEntry::Action::refuse};
}

}  // namespace rouse::config
