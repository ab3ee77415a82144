#include <algorithm>
#include <list>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "base/text/pattern.h"
#include "base/text/text.h"
#include "base/text/url_path.h"
#include "config/controller/translator.h"
#include "config/formats/formats.h"
#include "config/gateway/hostnames.h"
#include "config/model/service.h"
#include "config/testing/gateway_store.h"
#include "fuzz/target.h"
#include "fuzz/tenant.h"

namespace rouse::fuzz {
namespace {

namespace api = config::gateway;

const config::Loaded& gateway_file() {
  static const config::Loaded loaded = config::load_text(
      "cluster: {advertise: 10.0.0.1, gateway_controller: rouse/fuzz}\n", "/rouse.yaml");
  return loaded;
}

// Every Secret and ConfigMap is sound.
struct GatewayRun {
  GatewayRun(const api::Objects& objects, const std::vector<const kube::Service*>& services) {
    static const auto key_pair = std::make_shared<const config::KeyPair>();
    const config::Snapshot snapshot{.services = services, .gateway_api = &objects};
    config::Translator translator(*gateway_file().config, gateway_file().defaults);
    config::SecretStates secrets;
    for (const config::SecretUse& use : translator.translate(snapshot, {}).secrets) {
      secrets[use] = {.key_pair = key_pair, .text = SharedText("text")};
    }
    translation = translator.translate(snapshot, secrets);
    report = translator.gateway_report();
  }

  config::Translation translation;
  api::Report report;
};

// It is looser than the translator, and shares no code with it.
bool may_refer(const api::Objects& objects, std::string_view from, std::string_view to) {
  return from == to || std::ranges::any_of(objects.grants, [&](const api::ReferenceGrant* grant) {
           return grant->namespace_name == to &&
                  std::ranges::count(grant->from, from,
                                     &api::ReferenceGrant::From::namespace_name) > 0;
         });
}

// Whether the Gateway of that scope has a route that may send requests into the namespace.
bool may_lead_into(const api::Objects& objects, std::string_view scope, std::string_view to) {
  take_until(scope, '/');
  const std::string_view home = take_until(scope, '/');
  const bool is_shared = std::ranges::any_of(objects.gateways, [&](const api::Gateway* each) {
    return each->namespace_name == home &&
           std::ranges::any_of(each->listeners, [](const api::Gateway::Listener& listener) {
             return listener.from != api::Gateway::Listener::From::same;
           });
  });
  return std::ranges::any_of(objects.routes, [&](const api::RouteObject* route) {
    return (is_shared || route->namespace_name == home) &&
           may_refer(objects, route->namespace_name, to);
  });
}

std::vector<std::string> services_reached_by(const config::RouteEntry& entry) {
  const config::RouteOptions& options = *entry.route.options;
  std::vector<std::string> names;
  if (entry.action == config::RouteEntry::Action::forward) {
    names.push_back(entry.service);
  }
  for (const auto& [name, weight] : options.split.value_or(config::Split{}).weights) {
    if (!name.ends_with('/')) {
      names.push_back(name);
    }
  }
  for (const config::Mirror& mirror : options.more_mirrors) {
    names.push_back(mirror.service);
  }
  if (options.mirror) {
    names.push_back(options.mirror->service);
  }
  return names;
}

void check_gateway_routes(const api::Objects& objects, const config::Routing& routing) {
  std::multimap<std::string_view, const config::GatewayListener*> listeners;
  for (const config::GatewayPort& port : routing.gateway_ports) {
    for (const config::GatewayListener& listener : port.listeners) {
      listeners.emplace(listener.scope, &listener);
    }
  }
  for (const config::RouteEntry& entry : routing.routes) {
    const config::Route& route = entry.route;
    const auto [first, last] = listeners.equal_range(entry.scope);
    require(std::any_of(first, last,
                        [&route](const auto& each) {
                          const config::GatewayListener& listener = *each.second;
                          return !listener.closed && api::covers_host(listener.host, route.host) &&
                                 route.passthrough ==
                                     (listener.mode >= config::GatewayListener::Mode::tls);
                        }),
            "a route is for the hosts and protocol of an open listener", entry.scope);
    std::string storage;
    require(route.path.starts_with('/') && normalize_path(route.path, storage) == route.path,
            "a route is in the form that requests are compared in", route.path);
    const Pattern compiled(route.regex);  // The route table relies on it.
    for (const std::string& name : services_reached_by(entry)) {
      require(std::ranges::binary_search(routing.services, name, {}, &config::Service::name) &&
                  may_lead_into(objects, entry.scope, name.substr(0, name.find('/'))),
              "a route leads to services that it may use", name);
    }
  }
}

void check_gateway_secrets(const api::Objects& objects, const config::Translation& translation) {
  for (const config::SecretUse& use : translation.secrets) {
    require(use.purpose != config::SecretUse::Purpose::key_pair ||
                std::ranges::any_of(objects.gateways,
                                    [&](const api::Gateway* each) {
                                      return may_refer(objects, each->namespace_name,
                                                       use.namespace_name);
                                    }),
            "a private key is read only for a Gateway that may use it", use.name);
  }
}

// The API server sees to it that names are sound, and gives the uid.
void admit_gateway_input(std::string_view line, api::TestStore& store,
                         std::list<kube::Service>& services) {
  const kube::Json json = kube::Json::parse(line);
  const std::string namespace_name = json["metadata"]["namespace"].text();
  if (!config::format::KubernetesLabel::matches(json["metadata"]["name"].text()) ||
      !config::format::KubernetesLabel::matches(namespace_name) ||
      std::ranges::count(line, '[') + std::ranges::count(line, '{') > 500) {  // Copies recurse.
    return;
  }
  if (store.put(nlohmann::json::parse(line))) {
    return;
  }
  kube::Service service = kube::Service::parse(json);
  service.uid = "Service " + namespace_name + '/' + service.name;
  service.intercepted = false;
  if (std::ranges::count(services, service.uid, &kube::Service::uid) == 0) {
    services.push_back(std::move(service));
  }
}

}  // namespace

// The input has an object on each line, and one of an unknown kind is a Service. The class "c" is
// rouse's, and the namespace "b" has the label "team".
void gateway(std::string_view input) {
  api::TestStore store;
  store.namespace_labels = {{"a", {}}, {"b", {{"team", "x"}}}};
  store.put({{"kind", "GatewayClass"},
             {"metadata", {{"name", "c"}}},
             {"spec", {{"controllerName", "rouse/fuzz"}}}});
  std::list<kube::Service> kept;
  while (!input.empty()) {
    admit_gateway_input(take_until(input, '\n'), store, kept);
  }
  std::vector<const kube::Service*> services;
  services.reserve(kept.size());
  for (const kube::Service& service : kept) {
    services.push_back(&service);
  }
  api::Objects objects = store.objects();
  const GatewayRun run(objects, services);
  const config::Routing& routing = run.translation.routing;
  check_gateway_routes(objects, routing);
  check_gateway_secrets(objects, run.translation);
  for (const auto& service : routing.services) {
    check_tenants_service(*service);
  }

  [](auto&... lists) { (std::ranges::reverse(lists), ...); }(services, objects.classes,
                                                             objects.gateways, objects.routes,
                                                             objects.grants, objects.tls_policies);
  const GatewayRun reversed(objects, services);
  const config::Routing& other = reversed.translation.routing;
  require(other.routes == routing.routes && other.gateway_ports == routing.gateway_ports &&
              other.private_ports == routing.private_ports && reversed.report == run.report &&
              std::ranges::equal(other.services, routing.services,
                                 [](const auto& a, const auto& b) { return *a == *b; }),
          "replicas agree, in whatever order they heard of the objects");

  store.write(run.report, {});
  require(GatewayRun(store.objects(), services).report.statuses.empty(),
          "a status that has been written is not written again");
}

}  // namespace rouse::fuzz
