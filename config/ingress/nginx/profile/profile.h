#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/memory/shared_value.h"
#include "config/cluster/annotations.h"
#include "config/ingress/nginx/profile/canary.h"
#include "config/model/route.h"
#include "config/model/route_options.h"
#include "kube/ingress_objects.h"

// The translation of what was written for ingress-nginx 1.15.
namespace rouse::config::ingress::nginx {

inline constexpr size_t most_locations_of_a_host = 100;

// A `location`, `rewrite` or `return` of a snippet, as a route of its own.
struct Location {
  Route match;                // Without a host or a rank.
  RouteOptions options;       // With a fixed_status, a redirect, or a rewrite to a constant path.
  bool before_paths = false;  // It acts before nginx chooses a location, even an exact one.
  bool before_patterns = false;  // A prefix that no pattern may take requests from.
  bool nested = false;           // To nginx it lies within the paths of its own Ingress.

  bool operator==(const Location&) const = default;
};

// What binds every path of an Ingress's hosts, those of other Ingresses too.
struct HostWide {
  bool closed = false;  // One of the Ingress's faults lies in such an annotation.
  bool verifies_backends = false;
  bool changes_input = false;  // Of requests' headers, before nginx calls an auth service.
  std::vector<Location> locations;
  RouteOptions options;  // Address ranges, header changes and a client certificate.

  bool operator==(const HostWide&) const = default;
};

// What the annotations of one Ingress ask for. RouteGranter puts it on the routes.
struct Profile {
  bool applies = false;  // It gets ingress-nginx's defaults. Otherwise it can have only faults.
  // For Events and for `rouse check`. They quote no value that may be a secret.
  std::vector<std::string> faults;       // Each closes the Ingress's routes.
  std::vector<std::string> differences;  // It is served, but not quite as it was.
  // For the services of its routes, and of their canaries. A written `rouse/` annotation wins.
  std::vector<Annotation> for_service;
  bool passthrough = false;
  // The Secret of `auth.basic` has a key for each user, whose value is that user's hash.
  bool secret_is_user_map = false;
  std::string auth_path_on_host;  // Of an auth-url whose host is $host.
  std::optional<Canary> canary;

  SharedValue<RouteOptions> options;
  SharedValue<RouteOptions> options_with_tls;  // For a host that has a certificate.
  bool uses_patterns = false;
  std::string rewrite_target;       // As written. A path that is equal to it is not rewritten.
  bool trusts_any_backend = false;  // It speaks TLS to them, and says nothing of whom to trust.
  std::vector<std::string> aliases;
  bool redirects_www = false;
  HostWide host_wide;
};

// Whether a `rouse/` annotation, given without that prefix, restricts access.
bool is_own_guard(std::string_view key, std::string_view value);

// By `rouse/tls` or by `ssl-passthrough`, which counts only beside a path "/".
bool asks_for_passthrough(const kube::Ingress& ingress);

// It goes by nothing but the annotations, asks_for_passthrough() and, for those named `*-secret`,
// the namespace. `by_default` is cluster.nginx_defaults.
Profile read_profile(const kube::Ingress& ingress, bool by_default);

}  // namespace rouse::config::ingress::nginx
