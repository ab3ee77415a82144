#pragma once

#include <string>

#include "config/cluster/secrets/secret_finder.h"
#include "config/cluster/services/readings.h"
#include "config/cluster/standing.h"
#include "config/route_set.h"

// What decides whether a tenant's route can be guarded as it asks, or must be closed.
namespace rouse::config {

// Of the route options of a Service: what follows "because", or nothing.
std::string fault_in_guards(const Settings& of_service, const Readings& readings);

// Empty if there is none, or no forward auth.
std::string fault_in_auth_url(const RouteOptions& options, const std::string& route_host);

// `users` is the form of the Secret for basic auth.
Standing fill_auth_secrets(Auth& auth, SecretFinder& secrets, const kube::Reference& owner,
                           SecretUse::Purpose users = SecretUse::Purpose::htpasswd);

RouteEntry closed_route(Route route, Standing standing);

}  // namespace rouse::config
