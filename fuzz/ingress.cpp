#include <algorithm>
#include <cstddef>
#include <list>
#include <map>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "base/text/text.h"
#include "base/text/url_path.h"
#include "config/cluster/workloads/workloads.h"
#include "config/controller/translator.h"
#include "config/model/service.h"
#include "config/rules/cycles.h"
#include "fuzz/target.h"
#include "fuzz/tenant.h"

namespace rouse::fuzz {
namespace {

// The API server sees to it that names are labels of DNS, and that no object comes twice.
bool is_label(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char c) { return c >= 'a' && c <= 'z'; });
}

template <typename Object>
void admit(const kube::Json& json, std::list<Object>& objects, std::vector<const Object*>& shown) {
  Object object = Object::parse(json);
  object.uid = json["kind"].text() + ' ' + object.namespace_name + '/' + object.name;
  if (is_label(object.name) && is_label(object.namespace_name) &&
      std::ranges::count(objects, object.uid, &Object::uid) == 0) {
    shown.push_back(&objects.emplace_back(std::move(object)));
  }
}

void admit_namespace(const kube::Json& json, std::map<std::string, config::NamespaceOutline>& known,
                     config::Snapshot& snapshot) {
  const auto outline = config::NamespaceOutline::parse(json);
  if (is_label(outline.name) && !known.contains(outline.name)) {
    snapshot.namespaces.push_back(&(known[outline.name] = outline));
  }
}

void admit_workload(const kube::Json& json, config::Snapshot& snapshot) {
  const auto workload = kube::Workload::parse(json);
  const kube::Reference object{.kind = json["kind"].text(),
                               .namespace_name = workload.namespace_name,
                               .name = workload.name};
  if (!is_label(object.name) || !is_label(object.namespace_name)) {
    return;
  }
  auto& known = snapshot.inventories[object.namespace_name].edit().workloads;
  if (std::ranges::count(known, object, &config::WorkloadOutline::object) == 0) {
    known.push_back({.object = object,
                     .labels = workload.labels,
                     .annotations = workload.annotations,
                     .manager = workload.controller.kind});
  }
}

config::Routing routing_for(const config::Snapshot& snapshot) {
  const config::Loaded& file = controller_file();
  return config::Translator(*file.config, file.defaults).translate(snapshot, {}).routing;
}

void check_routes(const config::Routing& routing) {
  std::set<config::Route, config::ByMatch> taken{
      controller_file().config->services.at(0).routes.at(0)};
  for (const auto& [route, action, service, overlay, scope] : routing.routes) {
    std::string storage;
    require(!scope.empty() || taken.insert(route).second, "a route leads to one place",
            route.host + route.path);
    require(route.path.starts_with('/') && normalize_path(route.path, storage) == route.path &&
                to_lower(route.host) == route.host,
            "a route is in the form that requests are compared in", route.host + route.path);
    require(std::ranges::binary_search(routing.services, service, {}, &config::Service::name) ==
                (action == config::RouteEntry::Action::forward),
            "exactly the routes that forward have a service", route.host + route.path);
  }
}

void check_services(const config::Routing& routing) {
  config::NeedGraph needs;
  for (const auto& service : routing.services) {
    check_tenants_service(*service);
    const std::string& home = std::get<config::Kubernetes>(service->driver).namespace_name;
    const std::string& environment = service->tenancy->environment;
    require(!service->pool || (service->pool == "open" && home == "a"),
            "a tenant joins only a pool that is open to it", service->name);
    require(environment.empty() || (environment == home && home != "home" && service->scaled()),
            "a member sleeps with its own namespace, which is not rouse's", service->name);
    for (const std::string& need : service->needs) {
      require(need.starts_with(home + '/') &&
                  std::ranges::binary_search(routing.services, need, {}, &config::Service::name),
              "a need is a service of the same namespace", need);
    }
    needs[service->name] = service->needs;
  }
  require(config::break_cycles(needs).empty(), "needs have no cycle");
}

void check_what_sleeps(const config::Routing& routing, const config::Snapshot& snapshot) {
  config::Workloads workloads(snapshot);
  for (const auto& service : routing.services) {
    const auto& driver = std::get<config::Kubernetes>(service->driver);
    const config::WorkloadOutline* workload =
        driver.workload ? workloads.find(driver.namespace_name, *driver.workload) : nullptr;
    require(workload == nullptr || !service->scaled() ||
                !(workload->is_rouse() || config::is_switched_off(workload->annotations)),
            "neither rouse nor a workload that is switched off is scaled", service->name);
    require(!service->name.starts_with("b/theirs:") ||
                (service->tenancy->environment.empty() &&
                 (!service->scaled() || service->scale.retention == never)),
            "what another installation serves is never shrunk", service->name);
  }
}

void check_private_ports(const config::Routing& routing) {
  std::ptrdiff_t for_requests = 0;
  for (const config::PrivatePort& port : routing.private_ports) {
    const int routes = port.traffic == config::PrivatePort::Traffic::requests ? 1 : 0;
    for_requests += routes;
    require(
        std::ranges::count(routing.private_ports, port.name, &config::PrivatePort::name) == 1 &&
            std::ranges::binary_search(routing.services, port.target, {}, &config::Service::name) &&
            std::ranges::count(routing.routes, port.name, &config::RouteEntry::scope) == routes,
        "a private port has one service, and for requests one route", port.name);
  }
  require(std::ranges::count_if(
              routing.routes, [](const auto& each) { return !each.scope.empty(); }) == for_requests,
          "a route's scope is a private port");
}

}  // namespace

// The input has an object on each line. The Service a/left has a slice of this rouse's. The Service
// b/theirs and the class "other" are another installation's.
void ingress(std::string_view input) {
  std::list<kube::Ingress> ingresses;
  std::list<kube::Service> services;
  std::map<std::string, config::NamespaceOutline> namespaces;
  const kube::IngressClass other{.name = "other", .is_rouses = true};
  config::Snapshot snapshot{
      .classes = {&other},
      .is_default_class = true,
      .slice_holders = {.own = {"Service a/left"}, .foreign = {"Service b/theirs"}},
      .home = "home"};
  while (!input.empty()) {
    const kube::Json json = kube::Json::parse(take_until(input, '\n'));
    if (const std::string kind = json["kind"].text(); kind == "Service") {
      admit(json, services, snapshot.services);
    } else if (kind == "Namespace") {
      admit_namespace(json, namespaces, snapshot);
    } else if (kind == "Deployment" || kind == "StatefulSet") {
      admit_workload(json, snapshot);
    } else {
      admit(json, ingresses, snapshot.ingresses);
    }
  }
  const config::Routing routing = routing_for(snapshot);
  check_routes(routing);
  check_services(routing);
  check_private_ports(routing);
  check_what_sleeps(routing, snapshot);

  std::ranges::reverse(snapshot.ingresses);
  std::ranges::reverse(snapshot.services);
  std::ranges::reverse(snapshot.namespaces);
  const config::Routing reversed = routing_for(snapshot);
  require(reversed.routes == routing.routes && reversed.key_pairs == routing.key_pairs &&
              reversed.private_ports == routing.private_ports &&
              std::ranges::equal(reversed.services, routing.services,
                                 [](const auto& a, const auto& b) { return *a == *b; }),
          "replicas agree, in whatever order they heard of the objects");
}

}  // namespace rouse::fuzz
