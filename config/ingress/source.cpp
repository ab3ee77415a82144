#include "config/ingress/source.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>
#include <vector>

#include "config/ingress/certificates.h"
#include "config/model/config.h"

namespace rouse::config::ingress {
namespace {

// For one that has no route of its own to a backend. It may have asked for none.
bool has_lost_routes(const kube::Ingress& ingress, const Problems& problems) {
  constexpr std::array reasons{"NotServed", "HostTaken", "RouteTaken", "BadPath", "TooMany"};
  return std::ranges::any_of(
      reasons, [&](const char* reason) { return problems.has_reason(ingress.uid, reason); });
}

}  // namespace

IngressSource::IngressSource(const Config& config)
    : class_name_(*config.cluster.ingress_class),
      serves_tls_(std::ranges::any_of(
          config.listeners, [](const Listener& listener) { return listener.tls.has_value(); })),
      granter_(config),
      hosts_(config) {}

void IngressSource::inherit_hosts(IngressSource& earlier, const Config& config) {
  hosts_ = std::move(earlier.hosts_);
  hosts_.configure(config);
}

bool IngressSource::serves(const kube::Ingress& ingress, const Snapshot& snapshot) const {
  return ingress.class_name.empty() ? snapshot.is_default_class : ingress.class_name == class_name_;
}

IngressSource::Plan IngressSource::plan(const Snapshot& snapshot, const Round& round,
                                        Translation& translation) {
  for (const kube::Ingress* ingress : snapshot.ingresses) {
    if (serves(*ingress, snapshot)) {
      translation.ingresses.push_back(ingress);
    }
  }
  std::ranges::sort(translation.ingresses, is_older);
  assign_hosts(snapshot, translation);

  options_.begin_round();
  const auto match_of = [&round](const kube::Ingress& ingress) -> const Route& {
    return *round.readings.for_routes(ingress, round.problems).route;
  };
  Plan made{.grants = granter_.grant(translation.ingresses, hosts_, round.problems, match_of),
            .maker = RouteMaker(round, profiles(), options_)};
  std::ranges::sort(made.grants.all, [](const Grant& a, const Grant& b) {
    return a.ingress == b.ingress ? ByMatch()(a.route, b.route) : is_older(a.ingress, b.ingress);
  });
  for (const Grant& grant : made.grants.all) {
    if (grant.route.host.empty()) {
      hosts_.lend_hostless(grant.ingress->namespace_name);
    }
    made.maker.add(grant);
  }
  return made;
}

void IngressSource::finish(const Plan& made, const SecretStates& secrets,
                           Translation& translation) {
  const std::vector<const kube::Ingress*>& ingresses = translation.ingresses;
  translation.routing.routes.reserve(translation.routing.routes.size() + made.grants.all.size());
  made.maker.finish(translation.routing.routes, translation.standings);
  for (const kube::Ingress* ingress : ingresses) {
    if (!made.grants.served.contains(ingress) && has_lost_routes(*ingress, translation.problems)) {
      translation.standings[ingress] = Standing::not_served;
    } else {
      translation.standings.try_emplace(ingress, Standing::served);
    }
  }
  // Only challenges are routed on a host that nobody has claimed.
  for (RouteEntry& entry : translation.routing.routes) {
    entry.overlay = entry.scope.empty() && !hosts_.routers().contains(entry.route.host);
  }
  if (serves_tls_) {
    translation.routing.key_pairs =
        choose_key_pairs(ingresses, hosts_, profiles(), secrets, translation.problems);
    translation.secrets.merge(secrets_named_by(ingresses));
  }
  hosts_.end_round();
}

void IngressSource::assign_hosts(const Snapshot& snapshot, Translation& translation) {
  // A namespace whose Ingresses cannot be read keeps its hosts, and they answer 503.
  std::vector<Hosts::Claim> claims = granter_.claims_of(translation.ingresses);
  for (const auto& [namespace_name, hosts] : snapshot.recorded) {
    if (snapshot.unlisted.contains(namespace_name)) {
      for (const std::string& host : hosts) {
        claims.push_back({.host = host, .namespace_name = namespace_name});
      }
    }
  }
  hosts_.assign(claims, snapshot.recorded);
  translation.owners = hosts_.owners();
  for (const auto& [namespace_name, hosts] : translation.owners) {
    if (snapshot.unlisted.contains(namespace_name)) {
      for (const std::string& host : hosts) {
        translation.routing.routes.push_back(
            {.route = {.host = host}, .action = RouteEntry::Action::no_backend});
      }
    }
  }

  std::set<std::string> cut = fit_into_record(translation.owners);
  for (const kube::Ingress* ingress : translation.ingresses) {
    if (cut.erase(ingress->namespace_name) > 0) {
      translation.problems.add(
          *ingress, "TooMany",
          fmt::format("some hosts of this namespace are served but not recorded as its own, so "
                      "another could take them: the record holds {} KiB",
                      most_recorded_bytes >> 10));
    }
  }
}

}  // namespace rouse::config::ingress
