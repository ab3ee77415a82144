#include "config/controller/translator.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "config/cluster/secrets/secret_finder.h"
#include "config/ingress/grants/route_granter.h"
#include "config/ingress/routes/route_maker.h"
#include "config/model/config.h"

namespace rouse::config {
namespace {

// For one that has no route of its own to a backend. It may have asked for none.
bool has_lost_routes(const kube::Ingress& ingress, const Problems& problems) {
  constexpr std::array reasons{"NotServed", "HostTaken", "RouteTaken", "BadPath", "TooMany"};
  return std::ranges::any_of(
      reasons, [&](const char* reason) { return problems.has_reason(ingress.uid, reason); });
}

}  // namespace

Translator::Translator(const Config& config, const Defaults& defaults)
    : class_name_(*config.cluster.ingress_class),
      serves_tls_(std::ranges::any_of(
          config.listeners, [](const Listener& listener) { return listener.tls.has_value(); })),
      granter_(config),
      hosts_(config),
      readings_(defaults, config.cluster) {}

void Translator::configure(const Config& config, const Defaults& defaults) {
  Translator fresh(config, defaults);
  fresh.hosts_ = std::move(hosts_);
  fresh.hosts_.configure(config);
  *this = std::move(fresh);
}

Translation Translator::translate(const Snapshot& snapshot, const SecretStates& secrets,
                                  Problems problems) {
  Translation translation{.problems = std::move(problems)};
  std::vector<const kube::Ingress*>& ingresses = translation.ingresses;
  for (const kube::Ingress* ingress : snapshot.ingresses) {
    if (ingress->class_name.empty() ? snapshot.is_default_class
                                    : ingress->class_name == class_name_) {
      ingresses.push_back(ingress);
    }
  }
  std::ranges::sort(ingresses, is_older);
  assign_hosts(snapshot, translation);
  make_routes(snapshot, secrets, translation);
  // Only challenges are routed on a host that nobody has claimed.
  for (RouteEntry& entry : translation.routing.routes) {
    entry.overlay = !hosts_.routers().contains(entry.route.host);
  }
  if (serves_tls_) {
    translation.routing.key_pairs = ingress::choose_key_pairs(
        ingresses, hosts_, granter_.profiles(), secrets, translation.problems);
    translation.secrets.merge(ingress::secrets_named_by(ingresses));
  }
  return translation;
}

void Translator::make_routes(const Snapshot& snapshot, const SecretStates& secrets,
                             Translation& translation) {
  Problems& problems = translation.problems;
  readings_.begin_round();
  ingress::Grants grants = granter_.grant(translation.ingresses, hosts_, problems,
                                          [&](const kube::Ingress& ingress) -> const Route& {
                                            return readings_.for_routes(ingress, problems).route;
                                          });
  std::ranges::sort(grants.all, [](const ingress::Grant& a, const ingress::Grant& b) {
    return a.ingress == b.ingress ? ByMatch()(a.route, b.route) : is_older(a.ingress, b.ingress);
  });

  Targeter targeter(snapshot.services);
  SecretFinder finder(secrets, translation.secrets, problems);
  ingress::RouteMaker maker(readings_, granter_.profiles(), targeter, finder, problems);
  for (const ingress::Grant& grant : grants.all) {
    if (grant.route.host.empty()) {
      hosts_.lend_hostless(grant.ingress->namespace_name);
    }
    maker.add(grant);
  }
  translation.routing.services = service_maker_.make(targeter, readings_, finder, problems);
  maker.finish(translation.routing.routes, translation.standings);
  translation.missing_ports = targeter.missing();

  for (const kube::Ingress* ingress : translation.ingresses) {
    if (!grants.served.contains(ingress) && has_lost_routes(*ingress, problems)) {
      translation.standings[ingress] = Standing::not_served;
    } else {
      translation.standings.try_emplace(ingress, Standing::served);
    }
  }
}

void Translator::assign_hosts(const Snapshot& snapshot, Translation& translation) {
  // A namespace whose Ingresses cannot be read keeps its hosts, and they answer 503.
  std::vector<ingress::Hosts::Claim> claims = granter_.claims_of(translation.ingresses);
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

  std::set<std::string> cut = ingress::fit_into_record(translation.owners);
  for (const kube::Ingress* ingress : translation.ingresses) {
    if (cut.erase(ingress->namespace_name) > 0) {
      translation.problems.add(
          *ingress, "TooMany",
          fmt::format("some hosts of this namespace are served but not recorded as its own, so "
                      "another could take them: the record holds {} KiB",
                      ingress::most_recorded_bytes >> 10));
    }
  }
}

}  // namespace rouse::config
